-- One row for each scalar type, with every fact that the library knows of it.

---In the GLSL of a row, `$x` is the operand, `$T` is the type that is wanted, and `$U` is `uint`.
---`load` and `store` also convert vectors, where `$T` and `$U` are vectors too.
---@class gpu.types.Scalar
---@field name string
---@field size integer
---@field class "bool"|"signed"|"unsigned"|"float"|"complex"|nil
---@field format string? of a float: its encoding, by a name that csrc/base/type.c knows
---@field part any? of a complex type: the float that `re` and `im` are, by name here and as a type
---in `types.info`. Its `digits`, `least` and `greatest` are the complex type's too.
---@field digits integer? the bits of an integer's magnitude, or of a float's significand
---@field least number? the least finite value
---@field greatest number? the greatest. A double rounds that of `i64` and `u64` up by 1.
---@field ordered boolean? whether values can be compared by size
---@field feature string? of `ctx:info().features`, without which a device can only move the type
---@field stored string? GLSL's name for it in memory
---@field seen string? GLSL's name for it in a body, where narrow scalars are 32 bits wide
---@field load string? GLSL from `stored` to `seen`, if they differ
---@field store string? GLSL from `seen` to `stored`, for a value that the type can hold
---@field encoded boolean? whether `stored` is only an integer that holds the bits. `store` then
---rounds too, and needs `include`.
---@field storeExact string? for such a type, a quicker `store` that does not round
---@field round string? GLSL from any value of `seen` to one that the type can hold, if it is narrow
---@field fromDouble string? the same from a `double`, which by way of `seen` could round twice
---@field fromInteger string? and from an integer of any width
---@field include string? the file of `shaders` that those three need
---@field fromBits string? GLSL from the low bits of a `uint`, `uint64_t` or `uvec4` to `seen`
---@field prefix string? what the names of its vectors have before "vec"
---@field accumulator string? the type in which `reduce` and `scan` add and multiply it
---@field sum string? the type that `sum` gives
---@field numpy string? NumPy's code for it
---@field c string? the FFI's name for it

local CAST = "$T($x)"

-- Promotion takes the first type that holds all operands, so within a class narrow ones come first.
-- stylua: ignore
---@type gpu.types.Scalar[]
return {
  { name = "bool", size = 1, class = "bool", digits = 1, least = 0, greatest = 1,
    stored = "uint8_t", seen = "bool", load = "$T($U($x))", store = "$T($U($x))",
    fromBits = "bool($x & 0xffu)", prefix = "b",
    accumulator = "u32", sum = "i64", numpy = "b1", c = "bool", ordered = true },

  { name = "i8", size = 1, class = "signed", digits = 7, least = -128, greatest = 127,
    stored = "int8_t", seen = "int", load = CAST, store = CAST, round = "bitfieldExtract($x, 0, 8)",
    fromBits = "bitfieldExtract(int($x), 0, 8)", prefix = "i8",
    accumulator = "i32", sum = "i64", numpy = "i1", c = "int8_t", ordered = true },

  { name = "u8", size = 1, class = "unsigned", digits = 8, least = 0, greatest = 255,
    stored = "uint8_t", seen = "uint", load = CAST, store = CAST, round = "($x & 0xffu)",
    fromBits = "($x & 0xffu)", prefix = "u8",
    accumulator = "u32", sum = "u64", numpy = "u1", c = "uint8_t", ordered = true },

  { name = "i16", size = 2, class = "signed", digits = 15, least = -32768, greatest = 32767,
    stored = "int16_t", seen = "int", load = CAST, store = CAST,
    round = "bitfieldExtract($x, 0, 16)", fromBits = "bitfieldExtract(int($x), 0, 16)",
    prefix = "i16",
    accumulator = "i32", sum = "i64", numpy = "i2", c = "int16_t", ordered = true },

  { name = "u16", size = 2, class = "unsigned", digits = 16, least = 0, greatest = 65535,
    stored = "uint16_t", seen = "uint", load = CAST, store = CAST, round = "($x & 0xffffu)",
    fromBits = "($x & 0xffffu)", prefix = "u16",
    accumulator = "u32", sum = "u64", numpy = "u2", c = "uint16_t", ordered = true },

  { name = "i32", size = 4, class = "signed", digits = 31, least = -2 ^ 31, greatest = 2 ^ 31 - 1,
    stored = "int", seen = "int", fromBits = "int($x)", prefix = "i",
    accumulator = "i32", sum = "i64", numpy = "i4", c = "int32_t", ordered = true },

  { name = "u32", size = 4, class = "unsigned", digits = 32, least = 0, greatest = 2 ^ 32 - 1,
    stored = "uint", seen = "uint", fromBits = "$x", prefix = "u",
    accumulator = "u32", sum = "u64", numpy = "u4", c = "uint32_t", ordered = true },

  { name = "i64", size = 8, class = "signed", digits = 63, least = -2 ^ 63, greatest = 2 ^ 63 - 1,
    stored = "int64_t", seen = "int64_t", fromBits = "int64_t($x)", prefix = "i64",
    accumulator = "i64", sum = "i64", numpy = "i8", c = "int64_t", ordered = true },

  { name = "u64", size = 8, class = "unsigned", digits = 64, least = 0, greatest = 2 ^ 64 - 1,
    stored = "uint64_t", seen = "uint64_t", fromBits = "$x", prefix = "u64",
    accumulator = "u64", sum = "u64", numpy = "u8", c = "uint64_t", ordered = true },

  { name = "f16", size = 2, class = "float", format = "binary16", digits = 11,
    least = -65504, greatest = 65504,
    stored = "float16_t", seen = "float", load = CAST, store = CAST,
    round = "gpu_nearestHalf($x)", include = "types/half.glsl",
    fromBits = "unpackHalf2x16($x).x", prefix = "f16",
    accumulator = "f32", sum = "f16", numpy = "f2", c = "uint16_t", ordered = true },

  { name = "bf16", size = 2, class = "float", format = "bfloat16", digits = 8,
    least = 2 ^ 120 - 2 ^ 128, greatest = 2 ^ 128 - 2 ^ 120,
    stored = "uint16_t", seen = "float", encoded = true,
    load = "uintBitsToFloat($U($x) << 16)", store = "$T(gpu_bfloatBits($x))",
    storeExact = "$T(floatBitsToUint($x) >> 16)",
    round = "gpu_nearestBfloat($x)", include = "types/bfloat.glsl",
    fromDouble = "gpu_bfloatOfDouble(doubleBitsToUint64($x))",
    fromInteger = "gpu_bfloatOfInteger($x)",
    fromBits = "uintBitsToFloat($x << 16)", prefix = "bf16",
    accumulator = "f32", sum = "bf16", c = "uint16_t", ordered = true },

  { name = "f32", size = 4, class = "float", format = "binary32", digits = 24,
    least = 2 ^ 104 - 2 ^ 128, greatest = 2 ^ 128 - 2 ^ 104,
    stored = "float", seen = "float", fromBits = "uintBitsToFloat($x)", prefix = "",
    accumulator = "f32", sum = "f32", numpy = "f4", c = "float", ordered = true },

  { name = "f64", size = 8, class = "float", format = "binary64", digits = 53, feature = "f64",
    least = (2 ^ -52 - 2) * 2 ^ 1023, greatest = (2 - 2 ^ -52) * 2 ^ 1023,
    stored = "double", seen = "double", fromBits = "uint64BitsToDouble($x)", prefix = "d",
    accumulator = "f64", sum = "f64", numpy = "f8", c = "double", ordered = true },

  { name = "c64", size = 8, class = "complex", part = "f32",
    stored = "vec2", seen = "vec2", fromBits = "uintBitsToFloat(unpackUint2x32($x))",
    accumulator = "c64", sum = "c64", numpy = "c8", c = "complex float" },

  { name = "c128", size = 16, class = "complex", part = "f64", feature = "f64",
    stored = "dvec2", seen = "dvec2",
    fromBits = "dvec2(packDouble2x32($x.xy), packDouble2x32($x.zw))",
    accumulator = "c128", sum = "c128", numpy = "c16", c = "complex double" },
}
