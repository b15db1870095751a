return require "gpu.op.tuning"
