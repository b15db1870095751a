-- What the conformance spec's files share. Like them, it uses nothing but the SPI.
local artifacts = require "spec.support.artifacts"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local conformance = {}

local shared

function conformance.context()
  shared = shared or gpu.open()
  return shared
end

function conformance.buffer(ctx, type, values)
  local buffer = ctx:buffer(type, #values)
  ctx:upload(buffer, values)
  return buffer
end

function conformance.contents(ctx, buffer)
  local values = {}
  ctx:download(buffer, values)
  return values
end

-- `options` is as for `artifacts.new`.
function conformance.compile(ctx, options)
  local made, bytes = artifacts.new(options)
  return ctx:compileGenerated(made, options.reads, options.writes, bytes, options.threads)
end

-- A binding of a kernel with one slot of each kind, over all of `target`.
function conformance.bind(ctx, kernel, source, target)
  local binding = ctx:bindKernel(kernel, target.count)
  binding:setRead(0, source, true)
  binding:setWrite(0, target, true)
  return binding
end

-- Asserts that a method raises `code`, and gives the message.
function conformance.refuses(code, object, method, ...)
  local count, arguments = select("#", ...), { ... }
  return helper.raises(code, function()
    object[method](object, helper.unpack(arguments, 1, count))
  end)
end

return conformance
