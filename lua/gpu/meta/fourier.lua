---@meta
-- Fourier transforms, for editors. docs/fft.md is the reference.

---@class gpu.FourierOptions: gpu.OutOptions
---@field axis gpu.Axes? the last by default
---@field size integer|integer[]|nil the length of the signal, to which it is cut or padded with zeros
---@field norm "backward"|"ortho"|"forward"|nil which direction is divided by the length

---@alias gpu.Fourier fun(x: gpu.Buffer, options: gpu.FourierOptions|gpu.Axes|nil): gpu.Buffer

---@class gpu.Elementwise
---@field fft gpu.Fourier The discrete Fourier transform, of any length.
---@field ifft gpu.Fourier The inverse of `fft`.
---@field rfft gpu.Fourier The transform of real numbers, up to the middle frequency.
---@field irfft gpu.Fourier The inverse of `rfft`. A signal of odd length needs `size`.
---@field fftShift fun(x: gpu.Buffer, options: gpu.AxesOptions|gpu.Axes|nil): gpu.Buffer Moves frequency 0 to the middle, along all axes by default.
---@field ifftShift fun(x: gpu.Buffer, options: gpu.AxesOptions|gpu.Axes|nil): gpu.Buffer The inverse of `fftShift`.
