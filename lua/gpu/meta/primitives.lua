---@meta
-- The primitives, for editors. docs/primitives.md describes them.

---@class gpu
local gpu = {}

---@class gpu.Buffer
local Buffer = {}

---@alias gpu.Operation "sum"|"product"|"min"|"max"

---@class gpu.ReduceOptions
---@field axis integer? the only axis to reduce; -1 is the last
---@field keep boolean? whether reduced axes stay, with length 1
---@field out gpu.Buffer? gets the result
---@field type gpu.TypeLike? of a Lua table's elements; `f64` by default

---Combines all elements, or those along an axis. Nothing at all gives the operation's identity.
---@param x gpu.Buffer
---@param op gpu.Operation
---@param options gpu.ReduceOptions|integer|nil a number is the axis
---@return gpu.Buffer
---@overload fun(x: table, op: gpu.Operation, options: gpu.ReduceOptions|integer|nil): any
function gpu.reduce(x, op, options) end
Buffer.reduce = gpu.reduce

---The first position of the least element, as `u32`. NaN wins.
---@param x gpu.Buffer
---@param options gpu.ReduceOptions|integer|nil a number is the axis
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.ReduceOptions|integer|nil): any
function gpu.argmin(x, options) end
Buffer.argmin = gpu.argmin

---The first position of the greatest element, as `u32`. NaN wins.
---@param x gpu.Buffer
---@param options gpu.ReduceOptions|integer|nil a number is the axis
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.ReduceOptions|integer|nil): any
function gpu.argmax(x, options) end
Buffer.argmax = gpu.argmax

---The least `gpu.KeyValue`, by key and then by value.
---@param pairs gpu.Buffer
---@param options { out: gpu.Buffer? }?
---@return gpu.Buffer
---@overload fun(pairs: { key: integer, value: integer }[]): { key: integer, value: integer }
function gpu.argminByKey(pairs, options) end
Buffer.argminByKey = gpu.argminByKey
