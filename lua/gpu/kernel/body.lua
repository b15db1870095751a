-- Kernels from a body. The core asks for the GLSL of a variant when a launch first needs it.
local Elements = require "gpu.kernel.elements"
local accessors = require "gpu.kernel.accessors"
local arguments = require "gpu.kernel.arguments"
local check = require "gpu.check"
local compile = require "gpu.shader.compile"
local constants = require "gpu.kernel.constants"
local core = require "gpu.core"
local json = require "gpu.json"
local parameters = require "gpu.shader.parameters"
local signature = require "gpu.kernel.signature"
local sources = require "gpu.shader.sources"
local survey = require "gpu.kernel.survey"
local walks = require "gpu.kernel.walks"

local body = {}

local DEFAULT_THREADS, MAX_RANK = 256, check.MAX_RANK

local OPTIONS = {
  name = "string",
  header = "string",
  include = "table",
  constants = "table",
  threads = "number",
  checked = "boolean",
}

---@class gpu.kernel.Body: gpu.core.Description
---@field text string
---@field header string
---@field macros string of the constants
---@field constants table<string, true> their names
---@field include string[]
---@field implicit { i: boolean, coord: boolean, range: boolean }
---@field coherent boolean
---@field checksBuffers boolean?
---@field checksArrays boolean? GLSL's own, and its vectors and matrices
---@field moves boolean?

-- Our own code comes before the user's macros, which therefore cannot change it. What follows the
-- header or the body counts as its last line, where a missing brace or semicolon is then reported.
local SOURCE = [[
#version 460
#extension GL_GOOGLE_include_directive : require
#include <body.glsl>
#line 1 "parameters"
layout(local_size_x = %d) in;
%s
%s
%s
%s;
void main() {
%s
%s
}
%s
#line 1 "header"
%s

#line %d "header"
%s {{
#line 1 "body"
%s

#line %d "body"
}}]]

---@param text string
---@return integer
local function lastLine(text)
  return select(2, text:sub(1, -2):gsub("\n", "")) + 1
end

---@param description gpu.kernel.Body
---@param variant gpu.core.Variant
---@return string
local function write(description, variant)
  local elements = Elements.new(variant.aligned, description.coherent)
  elements.moves = description.moves
  local walker = arguments.declare(description.parameters, variant, elements)
  ---@cast walker gpu.kernel.Walker
  walker.elements, walker.variant = elements, variant
  walker.threads, walker.implicit = description.threads[1], description.implicit
  local functions, macros = accessors.declare(walker.operands, elements, description.checksBuffers)
  local report = description.checksBuffers and "gpu_report();" or ""
  if description.checksArrays then
    functions = functions .. "#include <runtime/within.glsl>"
    report = "gpu_reportStray(gpu_push.gpu_record, gpu_push.gpu_pipeline); " .. report
  end
  local letters = {}
  for place, parameter in ipairs(description.parameters) do
    if parameter.letter and not letters[parameter.letter] then
      letters[parameter.letter] = true
      macros = macros
        .. ("#define %s %s\n"):format(parameter.letter, elements:seen(variant.types[place]))
    end
  end
  local heading, statements = walks.heading(walker), walks.statements(walker)
  return SOURCE:format(
    walker.threads,
    table.concat(elements.lines, "\n"),
    walker.declaration,
    functions,
    heading,
    statements,
    report,
    macros .. description.macros,
    description.header,
    lastLine(description.header),
    heading,
    description.text,
    lastLine(description.text)
  )
end

---The compiler speaks of the generated code, which a user has never seen.
---@param description gpu.kernel.Body
---@param message string
---@return string
local function explain(description, message)
  local place = description.names[message:match "'([%w_]+)' : undeclared identifier"]
  if place and description.parameters[place].role == "whole" then
    return ("%s\nindex a whole buffer with parentheses, as %s(i)"):format(
      message,
      description.parameters[place].name
    )
  elseif message:find "^[^\n]*'gpu_index'" then
    return message:match "^(.-)'gpu_index'" .. "an index must be an integer"
  elseif message:find "^parameters:" then
    return message .. "\nGLSL keeps the name of a parameter, struct or member for itself"
  end
  return message
end

---@param ctx gpu.Context
---@param description gpu.kernel.Body
---@param variant gpu.core.Variant
---@return gpu.shader.Module
local function build(ctx, description, variant)
  local options = { name = description.name, include = description.include }
  options.library, options.bare, options.guarded = true, true, description.checksArrays
  function options.explain(message)
    return explain(description, message)
  end
  local module = compile.glsl(ctx, write(description, variant), options)
  description.spirv = module.spirv
  return module
end

---@param kernel gpu.Kernel
---@param variant gpu.core.Variant
local function generate(kernel, variant)
  local module = build(kernel.context, core.description(kernel) --[[@as gpu.kernel.Body]], variant)
  module.key = variant.key
  compile.pipeline(kernel.context, kernel, module)
end

---The variant that is compiled at once, to find the body's mistakes. It is the likeliest one where
---that is easy to say, so that the first launch finds it in the cache.
---@param description gpu.kernel.Body
---@return gpu.core.Variant? variant nothing if a letter has yet to get its type
local function trialVariant(description)
  local variant = { walk = description.cooperates and "groups" or "items", modes = {}, types = {} }
  variant.items, variant.aligned = 1, true
  variant.rank = description.namesCoordinates and MAX_RANK or 0
  local plain, perElement = #description.parameters <= 6 and variant.rank == 0, false
  for place, parameter in ipairs(description.parameters) do
    if parameter.letter then
      return nil
    end
    variant.modes[place] = parameter.role == "value" and "value" or "dense"
    variant.types[place] = parameter.type
    plain = plain and parameter.type.name:find "^[iuf]32$" ~= nil and parameter.rank <= 2
    perElement = perElement or parameter.role == "element"
  end
  variant.spills = not plain
  if plain and description.blind then
    variant.walk, variant.items = perElement and "vectors" or "items", 4
  end
  return variant
end

---The header and all that it or the body includes, with no comments.
---@param description gpu.kernel.Body
---@return string
local function surroundings(description)
  local texts = { description.header }
  if not description.library then
    local both = description.header .. "\n" .. description.text
    local list = sources.gather(both, { include = description.include, library = true })
    for place = 2, #list do
      texts[place] = list[place].text
    end
  end
  return survey.withoutComments(table.concat(texts, "\n"))
end

---Those of the parameters, letters and constants. Each would hide another of the same name.
---@param description gpu.kernel.Body
---@return table<string, string>
local function takenNames(description)
  local names = {}
  local function take(name, what)
    if (names[name] or what) ~= what then
      check.fail("argument", "'%s' names both a %s and a %s", name, names[name], what)
    end
    names[name] = what
  end
  for _, parameter in ipairs(description.parameters) do
    take(parameter.name, "parameter")
    if parameter.letter then
      take(parameter.letter, "type")
    end
  end
  for name in pairs(description.constants) do
    take(name, "constant")
  end
  return names
end

---Fills in what follows from the text.
---@param description gpu.kernel.Body
---@param options table
local function inspect(description, options)
  local around, code = surroundings(description), survey.withoutComments(description.text)
  local words, names = survey.words(around .. "\n" .. code), takenNames(description)
  local coord, range = words.coord and not names.coord, words.range and not names.range
  description.implicit = { i = not names.i, coord = coord, range = range }
  description.namesCoordinates = coord or range
  description.cooperates = survey.cooperates(around) or survey.cooperates(code)
  description.blind = options.blind or survey.isBlind(words, around)
  for word in pairs(words) do
    description.coherent = description.coherent or word:find "^%a*[Bb]arrier" ~= nil
  end

  local writable = {}
  for _, parameter in ipairs(description.parameters) do
    if parameter.role == "whole" then
      local shape = parameter.name .. "_shape"
      parameter.namesShape = words[shape] and not names[shape]
      description.checksBuffers = options.checked ~= false
      writable[parameter.name] = parameter.writes or nil
    end
  end
  if options.checked ~= false and not description.library then
    description.checksArrays = survey.computesIndices(around .. "\n" .. code)
  end
  description.checked = description.checksBuffers or description.checksArrays
  if description.checksBuffers and next(writable) then
    local callsWrite = words.out or words.inout or words.define or false
    description.text = survey.markReads(description.text, writable, callsWrite)
    description.header = survey.markReads(description.header, writable, callsWrite)
  end
end

---@param ctx gpu.Context
---@param threads number?
---@return integer
local function chooseThreads(ctx, threads)
  local most = math.min(ctx:info().limits.threads, core.traits(ctx).threadsByAxis[1])
  return threads and check.integer(threads, "threads", 1, most) or math.min(DEFAULT_THREADS, most)
end

---@param ctx gpu.Context
---@param list string
---@param text string
---@param options table
---@param library boolean
---@return gpu.kernel.Body
local function describe(ctx, list, text, options, library)
  local name = options.name or "kernel"
  local description = {
    kind = "body",
    name = name,
    identity = '"kernel":' .. json.string(name),
    threads = { chooseThreads(ctx, options.threads), 1, 1 },
    library = library,
    moves = options.moves,
    generate = generate,
    text = sources.clean(text, "body"),
    header = sources.clean(options.header or "", "header"),
    include = sources.folders(options.include or {}),
    listing = {},
    elementTypes = {},
  }
  description.macros, description.constants = constants.define(options.constants or {})
  description.parameters, description.names = signature.parse(list)
  for place, parameter in ipairs(description.parameters) do
    description.listing[place] = parameters.listed(parameter, parameter.type)
    description.elementTypes[parameter.name] = parameter.type
  end
  inspect(description, options)
  return description
end

---@param ctx gpu.Context
---@param list string the parameters
---@param text string
---@param options gpu.KernelOptions?
---@return gpu.Kernel
function body.kernel(ctx, list, text, options, ...)
  check.noFurther("kernel", ...)
  check.context(ctx)
  check.type(list, "string", "the parameters")
  check.type(text, "string", "the body")
  local description =
    describe(ctx, list, text, check.options(options, OPTIONS, "ctx:kernel"), false)
  local variant = trialVariant(description)
  if variant then
    build(ctx, description, variant)
  end
  return core.newKernel(ctx, description)
end

---One of our own. It is compiled only when it runs, and `scope` spares it. The option `blind`
---promises that it cannot tell how many elements an invocation runs, and `moves` that it names no
---member of a struct.
---@param ctx gpu.Context
---@param list string
---@param text string
---@param options table?
---@return gpu.Kernel
function body.library(ctx, list, text, options)
  return core.newKernel(ctx, describe(ctx, list, text, options or {}, true))
end

return body
