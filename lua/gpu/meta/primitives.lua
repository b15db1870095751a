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

---@class gpu.SortOptions
---@field descending boolean? whether the greatest comes first
---@field values gpu.Buffer|table|nil moves with the keys, and is returned second
---@field field string? the scalar member by which structs are ordered
---@field bits integer? how many low bits of unsigned keys count
---@field out gpu.Buffer? gets the result; for `sort`, it may be the keys
---@field outValues gpu.Buffer? gets the values, and may be them
---@field type gpu.TypeLike? of a Lua table's elements; `f64` by default

---A stable sort. NaN is the greatest, and -0 equals 0.
---@param keys gpu.Buffer
---@param options gpu.SortOptions?
---@return gpu.Buffer keys
---@return gpu.Buffer values if there are any
---@overload fun(keys: table, options: gpu.SortOptions?): table, table
function gpu.sort(keys, options) end
Buffer.sort = gpu.sort

---The positions of the keys in the order that `sort` gives them, as `u32`.
---@param keys gpu.Buffer
---@param options gpu.SortOptions?
---@return gpu.Buffer positions
---@return gpu.Buffer values if there are any
---@overload fun(keys: table, options: gpu.SortOptions?): integer[], table
function gpu.argsort(keys, options) end
Buffer.argsort = gpu.argsort

---@class gpu.HistogramOptions
---@field min number? the first bin's lower edge
---@field max number? the last bin's upper edge, which it holds
---@field out gpu.Buffer? gets the counts
---@field type gpu.TypeLike? of a Lua table's elements; `f64` by default

---Counts elements as `u32`. A whole number is its own bin, unless `min` and `max` give a range to
---divide equally. Whatever belongs to no bin is ignored.
---@param x gpu.Buffer
---@param bins integer from 1 to 2^24
---@param options gpu.HistogramOptions?
---@return gpu.Buffer
---@overload fun(x: table, bins: integer, options: gpu.HistogramOptions?): integer[]
function gpu.histogram(x, bins, options) end
Buffer.histogram = gpu.histogram
