---@meta
-- Loading and saving files.

---@class gpu
local gpu = {}

---@class gpu.Context
local Context = {}

---@class gpu.LoadOptions
---@field type gpu.TypeLike? the scalar to which every array is converted, as by `astype`
---@field names string[]? the arrays that are wanted, of a file that has several

---Reads a `.npy` file into a new, dense buffer, or a `.npz` or `.safetensors` file into a table from
---name to buffer. The file's content tells which it is.
---@param path string
---@param options gpu.LoadOptions?
---@return gpu.Buffer|table<string, gpu.Buffer>
function Context:load(path, options) end

---Writes a `.npz` or a `.safetensors` file, as the path ends. If that fails, the old file stays
---whole.
---@param path string
---@param buffers table<string, gpu.Buffer>
function gpu.save(path, buffers) end

---@class gpu.MapFileOptions
---@field offset integer? in bytes
---@field count integer? of the elements, if not all that follow
