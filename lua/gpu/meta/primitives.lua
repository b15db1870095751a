---@meta
-- The primitives, for editors. docs/primitives.md describes them.

---@class gpu
local gpu = {}

---@class gpu.Buffer
local Buffer = {}

---@class gpu.TableOptions
---@field type gpu.TypeLike? of the first argument's elements if that is a Lua table; by default one that holds them exactly

---@alias gpu.Operation "sum"|"product"|"min"|"max"

---An axis, or a list of axes. -1 is the last.
---@alias gpu.Axes integer|integer[]

---@class gpu.ReduceOptions: gpu.TableOptions
---@field axis gpu.Axes? to reduce; all by default
---@field keep boolean? whether reduced axes stay, with length 1
---@field out gpu.Buffer? gets the result

---Combines all elements, or those along an axis. Nothing at all gives the operation's identity.
---@param x gpu.Buffer
---@param op gpu.Operation
---@param options gpu.ReduceOptions|gpu.Axes|nil
---@return gpu.Buffer
---@overload fun(x: table, op: gpu.Operation, options: gpu.ReduceOptions|gpu.Axes|nil): any
function gpu.reduce(x, op, options) end
Buffer.reduce = gpu.reduce

---The first position of the least element, as `u32`. NaN wins.
---@param x gpu.Buffer
---@param options gpu.ReduceOptions|gpu.Axes|nil
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.ReduceOptions|gpu.Axes|nil): any
function gpu.argmin(x, options) end
Buffer.argmin = gpu.argmin

---The first position of the greatest element, as `u32`. NaN wins.
---@param x gpu.Buffer
---@param options gpu.ReduceOptions|gpu.Axes|nil
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.ReduceOptions|gpu.Axes|nil): any
function gpu.argmax(x, options) end
Buffer.argmax = gpu.argmax

---The least `gpu.KeyValue`, by key and then by value.
---@param pairs gpu.Buffer
---@param options { out: gpu.Buffer? }?
---@return gpu.Buffer
---@overload fun(pairs: { key: integer, value: integer }[]): { key: integer, value: integer }
function gpu.argminByKey(pairs, options) end
Buffer.argminByKey = gpu.argminByKey

---@class gpu.ScanOptions: gpu.TableOptions
---@field axis integer? along which each row is scanned; the last by default
---@field op gpu.Operation? `"sum"` by default
---@field exclusive boolean? whether each element is left out of its own result
---@field out gpu.Buffer? gets the result, and may be the input

---Running sums, products, minima or maxima.
---@param x gpu.Buffer
---@param options gpu.ScanOptions|integer|nil
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.ScanOptions|integer|nil): table
function gpu.scan(x, options) end
Buffer.scan = gpu.scan

---@class gpu.CumulativeOptions: gpu.TableOptions
---@field axis integer? along which each row is scanned; with none, all elements are one row
---@field out gpu.Buffer? gets the result, and may be the input

---Running sums, in the type that `sum` gives.
---@param x gpu.Buffer
---@param options gpu.CumulativeOptions|integer|nil
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.CumulativeOptions|integer|nil): table
function gpu.cumsum(x, options) end
Buffer.cumsum = gpu.cumsum

---Running products, in the type that `sum` gives.
---@param x gpu.Buffer
---@param options gpu.CumulativeOptions|integer|nil
---@return gpu.Buffer
---@overload fun(x: table, options: gpu.CumulativeOptions|integer|nil): table
function gpu.cumprod(x, options) end
Buffer.cumprod = gpu.cumprod

---@alias gpu.Test "=="|"~="|"<"|"<="|">"|">="|"between"

---@class gpu.TestOptions: gpu.TableOptions
---@field field string? the scalar member by which structs are tested
---@field out gpu.Buffer? gets the result, and has the input's shape

---Whether each element passes a test. The comparison is exact, whatever the element type.
---@param x gpu.Buffer
---@param test gpu.Test
---@param a number|boolean
---@param b number|boolean|gpu.TestOptions|nil the upper end of `"between"`; for other tests, the options
---@param options gpu.TestOptions?
---@return gpu.Buffer
---@overload fun(x: table, test: gpu.Test, a: number|boolean, b: any, options: gpu.TestOptions?): table
function gpu.mask(x, test, a, b, options) end
Buffer.mask = gpu.mask

---The elements that pass a test, in order, as a counted view.
---@param x gpu.Buffer
---@param test gpu.Test
---@param a number|boolean
---@param b number|boolean|gpu.TestOptions|nil the upper end of `"between"`; for other tests, the options
---@param options gpu.TestOptions?
---@return gpu.Buffer
---@overload fun(x: table, test: gpu.Test, a: number|boolean, b: any, options: gpu.TestOptions?): table
function gpu.filter(x, test, a, b, options) end
Buffer.filter = gpu.filter

---@class gpu.CompactOptions: gpu.TableOptions
---@field out gpu.Buffer? gets the result, and is as long as the input

---The elements, or the rows along axis 0, whose mask is true or not zero, in order, as a counted view.
---@param x gpu.Buffer
---@param mask gpu.Buffer `bool` or integers
---@param options gpu.CompactOptions?
---@return gpu.Buffer
---@overload fun(x: table, mask: boolean[]|integer[], options: gpu.CompactOptions?): table
function gpu.compact(x, mask, options) end
Buffer.compact = gpu.compact

---@class gpu.RunLengthOptions: gpu.TableOptions
---@field out gpu.Buffer? gets the values, and is as long as the input
---@field outLengths gpu.Buffer? likewise for the lengths

---The value and the `u32` length of each run of equal adjacent elements, as counted views.
---@param x gpu.Buffer
---@param options gpu.RunLengthOptions?
---@return gpu.Buffer values
---@return gpu.Buffer lengths
---@overload fun(x: table, options: gpu.RunLengthOptions?): table, integer[]
function gpu.runLengthEncode(x, options) end
Buffer.runLengthEncode = gpu.runLengthEncode

---@class gpu.ReduceByKeyOptions: gpu.TableOptions
---@field out gpu.Buffer? gets the keys, and is as long as the input
---@field outValues gpu.Buffer? likewise for the values

---The key and the combined values of each run of equal adjacent keys, as counted views.
---@param keys gpu.Buffer
---@param values gpu.Buffer
---@param op gpu.Operation
---@param options gpu.ReduceByKeyOptions?
---@return gpu.Buffer keys
---@return gpu.Buffer values
---@overload fun(keys: table, values: table, op: gpu.Operation, options: gpu.ReduceByKeyOptions?): table, table
function gpu.reduceByKey(keys, values, op, options) end
Buffer.reduceByKey = gpu.reduceByKey

---@class gpu.SortOptions: gpu.TableOptions
---@field axis integer? along which each row is sorted; the last by default
---@field descending boolean? whether the greatest comes first
---@field values gpu.Buffer|table|nil moves with the keys, and is returned second
---@field field string? the scalar member by which structs are ordered
---@field bits integer? how many low bits of unsigned keys count
---@field out gpu.Buffer? gets the result; for `sort`, it may be the keys
---@field outValues gpu.Buffer? gets the values, and may be them

---A stable sort. NaN is the greatest, and -0 equals 0.
---@param keys gpu.Buffer
---@param options gpu.SortOptions|integer|nil
---@return gpu.Buffer keys
---@return gpu.Buffer values if there are any
---@overload fun(keys: table, options: gpu.SortOptions|integer|nil): table, table
function gpu.sort(keys, options) end
Buffer.sort = gpu.sort

---The positions of the keys along the axis, in the order that `sort` gives them, as `u32`.
---@param keys gpu.Buffer
---@param options gpu.SortOptions|integer|nil
---@return gpu.Buffer positions
---@return gpu.Buffer values if there are any
---@overload fun(keys: table, options: gpu.SortOptions|integer|nil): table, table
function gpu.argsort(keys, options) end
Buffer.argsort = gpu.argsort

---@class gpu.TopOptions: gpu.TableOptions
---@field axis integer? along which each row gives its best; the last by default
---@field smallest boolean? whether the least are the best
---@field out gpu.Buffer? gets the values
---@field outPositions gpu.Buffer? gets their positions

---The `k` greatest of each row, best first, and their `u32` positions. Of equal elements the first
---wins, and NaN is the greatest.
---@param x gpu.Buffer
---@param k integer from 0 to the length of a row
---@param options gpu.TopOptions|integer|nil
---@return gpu.Buffer values
---@return gpu.Buffer positions
---@overload fun(x: table, k: integer, options: gpu.TopOptions|integer|nil): table, table
function gpu.topk(x, k, options) end
Buffer.topk = gpu.topk

---@class gpu.HistogramOptions: gpu.TableOptions
---@field min number|gpu.Buffer|nil the first bin's lower edge
---@field max number|gpu.Buffer|nil the last bin's upper edge, which it holds
---@field weights gpu.Buffer|table|nil of the shape of `x`; a bin then sums these
---@field out gpu.Buffer? gets the counts

---Counts elements as `u32`. A whole number is its own bin, unless `min` and `max` give a range to
---divide equally. Whatever belongs to no bin is ignored.
---@param x gpu.Buffer
---@param bins integer from 1 to 2^24
---@param options gpu.HistogramOptions?
---@return gpu.Buffer
---@overload fun(x: table, bins: integer, options: gpu.HistogramOptions?): integer[]
function gpu.histogram(x, bins, options) end
Buffer.histogram = gpu.histogram
