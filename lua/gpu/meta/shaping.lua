---@meta
-- Making and shaping arrays, for editors. docs/shaping.md is the reference.

---@class gpu.AxesOptions: gpu.OutOptions
---@field axis gpu.Axes? which may be negative

---@class gpu.LikeOptions: gpu.OutOptions
---@field type gpu.TypeLike? in place of the buffer's own

---@class gpu.PadOptions: gpu.OutOptions
---@field edge "zero"|"clamp"|"wrap"|"mirror"|nil
---@field value any takes the place of zero

---@alias gpu.Like fun(x: gpu.Buffer, options: gpu.LikeOptions?): gpu.Buffer
---@alias gpu.Triangle fun(x: gpu.Buffer, k: integer|gpu.OutOptions|nil, options: gpu.OutOptions?): gpu.Buffer

---@class gpu.Elementwise
---@field zerosLike gpu.Like Zeros of the same shape and type.
---@field onesLike gpu.Like Ones of the same shape and type.
---@field emptyLike gpu.Like A buffer of the same shape and type, with unspecified contents.
---@field fullLike fun(x: gpu.Buffer, value: any, options: gpu.LikeOptions?): gpu.Buffer One value, in the same shape and type.
---@field squeeze fun(x: gpu.Buffer, axis: gpu.Axes|{ axis: gpu.Axes }|nil): gpu.Buffer A view without axes of length 1.
---@field expandDims fun(x: gpu.Buffer, axis: gpu.Axes|{ axis: gpu.Axes }|nil): gpu.Buffer A view with new axes of length 1.
---@field moveaxis fun(x: gpu.Buffer, source: gpu.Axes, destination: gpu.Axes): gpu.Buffer A view with some axes in new places.
---@field unstack fun(x: gpu.Buffer, axis: integer|{ axis: integer }|nil): gpu.Buffer[] The views at each position of an axis, 0 by default.
---@field windows fun(x: gpu.Buffer, shape: integer|integer[], options: { step: integer|integer[] }?): gpu.Buffer A view of every window of that shape over the last axes.
---@field flip fun(x: gpu.Buffer, options: gpu.AxesOptions|gpu.Axes|nil): gpu.Buffer A copy that is reversed along some axes, or all.
---@field roll fun(x: gpu.Buffer, shift: integer|integer[], options: gpu.AxesOptions|gpu.Axes|nil): gpu.Buffer A copy that is shifted, with what leaves the end at the start.
---@field tile fun(x: gpu.Buffer, repeats: integer|integer[], options: gpu.OutOptions?): gpu.Buffer The whole, repeated along its last axes.
---@field repeatEach fun(x: gpu.Buffer, repeats: integer|integer[]|gpu.Buffer, options: gpu.TakeOptions|integer|nil): gpu.Buffer Each position, repeated. A buffer of counts makes it wait.
---@field pad fun(x: gpu.Buffer, widths: integer|integer[]|integer[][], options: gpu.PadOptions?): gpu.Buffer A copy with more elements before and after, along each axis.
---@field tril gpu.Triangle The elements on and below diagonal `k`, and zeros above.
---@field triu gpu.Triangle The elements on and above diagonal `k`, and zeros below.

---@class gpu
local gpu = {}

---@class gpu.Context
local Context = {}

---Joins buffers of one shape along a new axis, in their common type.
---@param list gpu.Buffer[]
---@param options gpu.TakeOptions|integer|nil the axis is 0 by default
---@return gpu.Buffer
function gpu.stack(list, options) end

---Repeats each vector over the grid of them all.
---@param list gpu.Buffer[]
---@param options { indexing: "xy"|"ij" }? with "xy", the default, the first two axes are swapped
---@return gpu.Buffer ...
function gpu.meshgrid(list, options) end

---@param type gpu.TypeLike a scalar type
---@param shape integer|integer[]
---@param options gpu.OutOptions?
---@return gpu.Buffer
function Context:ones(type, shape, options) end

---@param type gpu.TypeLike
---@param shape integer|integer[]
---@param value any of every element
---@param options gpu.OutOptions?
---@return gpu.Buffer
function Context:full(type, shape, value, options) end

---A matrix with ones on its diagonal, and zeros elsewhere.
---@param type gpu.TypeLike a scalar type
---@param rows integer
---@param columns integer|gpu.OutOptions|nil as many as the rows by default
---@param options gpu.OutOptions?
---@return gpu.Buffer
function Context:eye(type, rows, columns, options) end

---The numbers from `start` up to `stop`, which is left out. One number alone is the count from 0.
---@param type gpu.TypeLike a scalar type
---@param start number
---@param stop number|gpu.OutOptions|nil
---@param step number|gpu.OutOptions|nil 1 by default
---@param options gpu.OutOptions?
---@return gpu.Buffer
function Context:arange(type, start, stop, step, options) end

---Even steps that include both ends.
---@param type gpu.TypeLike a scalar type
---@param first number
---@param last number
---@param count integer
---@param options gpu.OutOptions?
---@return gpu.Buffer
function Context:linspace(type, first, last, count, options) end

---@class gpu.PermutationOptions: gpu.OutOptions
---@field seed integer? from 0 to 2^64 - 1; by default each call takes a new one

---@class gpu.RandomOptions: gpu.PermutationOptions
---@field min number? which every value is at least
---@field max number? which every value is less than
---@field normal boolean? whether floats follow the standard normal distribution

---Random scalars: by default floats from 0 up to 1, or any value of another type. A seed gives the
---same uniform values on every device.
---@param type gpu.TypeLike
---@param shape integer|integer[]
---@param options gpu.RandomOptions?
---@return gpu.Buffer
function Context:random(type, shape, options) end

---The numbers from 0 to `count - 1` as `u32`, in a random order.
---@param count integer
---@param options gpu.PermutationOptions?
---@return gpu.Buffer
function Context:permutation(count, options) end
