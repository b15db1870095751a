-- Random bodies, each as GLSL and as Lua of the same meaning. All values are whole and below 1000.
local helper = require "spec.support.helper"

local bodies = {}

local pick = helper.pick

-- A statement is written once, and these turn it into each language.
local GLSL = {
  assign = "%s = (%s) %% 1000u;",
  scalar = "uint %s;",
  array = "uint %s[2];",
  struct = "FuzzPair %s;",
  choose = "if ((%s) %% 3u == 0u) { %s } else { %s }",
  loop = "for (uint turn = 0u; turn < 3u; turn++) { %s }",
  leave = "if ((%s) %% 4u == 0u) return;",
  call = "maybe(%s, %s);",
}
local LUA = {
  assign = "%s = (%s) %% 1000;",
  scalar = "local %s = 0;",
  array = "local %s = { [0] = 0, 0 };",
  struct = "local %s = { u = 0, v = 0 };",
  choose = "if (%s) %% 3 == 0 then %s else %s end",
  loop = "for _ = 1, 3 do %s end",
  leave = "if (%s) %% 4 == 0 then return finish() end",
  call = "do local given = %s; %s = given %% 2 == 1 and given %% 1000 or 0 end",
}

bodies.HEADER = [[
void maybe(uint given, out uint result) {
  uint sum;
  sum += given;
  if (given % 2u == 1u) result = sum % 1000u;
}
]]

local function expression(random, targets)
  local function term()
    return random(3) == 1 and pick(random, { "x", "x", "a", "i" }) or pick(random, targets)
  end
  return ("%s + %s * %d"):format(term(), term(), random(9))
end

local function block(random, outer, depth, options)
  local targets, glsl, lua = { helper.unpack(outer) }, {}, {}
  local function add(kind, ...)
    glsl[#glsl + 1], lua[#lua + 1] = GLSL[kind]:format(...), LUA[kind]:format(...)
  end
  local function inner()
    return block(random, targets, depth + 1, options)
  end
  for place = 1, depth == 0 and 8 or random(2, 4) do
    local choice, name = random(depth < 2 and 10 or 7), ("t%d_%d"):format(depth, place)
    if choice <= 2 then
      local kind = pick(random, { "scalar", "array", "struct" })
      add(kind, name)
      local part = kind == "array" and "[x % 2]" or kind == "struct" and ".v" or ""
      targets[#targets + 1] = name .. part
      add("assign", name .. part, name .. part .. " + " .. expression(random, targets))
      add("assign", pick(random, outer), name .. part)
    elseif choice <= 5 then
      add("assign", pick(random, targets), expression(random, targets))
    elseif choice == 6 then
      add("call", expression(random, targets), pick(random, targets))
    elseif choice == 7 then
      add("leave", expression(random, targets))
    elseif choice == 8 and options.loops then
      local text, source = inner()
      glsl[#glsl + 1], lua[#lua + 1] = GLSL.loop:format(text), LUA.loop:format(source)
    else
      local condition = expression(random, targets)
      local text, source = inner()
      local otherText, otherSource = inner()
      glsl[#glsl + 1] = GLSL.choose:format(condition, text, otherText)
      lua[#lua + 1] = LUA.choose:format(condition, source, otherSource)
    end
  end
  return table.concat(glsl, "\n"), table.concat(lua, "\n")
end

-- A body sees `a`, `x` and `i`, an inout `y` and an out `z`. With `options.structs` those two are
-- FuzzPairs, of the members `u` and `v`. Gives its text, and a function from (a, x, i, y) to y, z.
function bodies.random(random, options)
  local targets = options.structs and { "y.u", "y.v", "z.u", "z.v" } or { "y", "z" }
  local text, source = block(random, targets, 0, options)
  local start = options.structs and "local y, z = { u = y.u, v = y.v }, { u = 0, v = 0 }"
    or "local z = 0"
  local chunk =
    "local a, x, i, y = ... %s local function finish() return y, z end %s return finish()"
  return text, assert(helper.load(chunk:format(start, source)))
end

return bodies
