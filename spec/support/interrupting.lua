-- Runs every call of calls.lua in a new process while a debug hook raises errors, as a host's time
-- limit does. It prints what the calls give in the end, which must not depend on the errors.
local helper = require "spec.support.helper"

local interrupting = {}

local TIME_LIMIT = "the time is up"

local library = debug.getinfo(require("gpu.check").fail, "S").source:gsub("check%.lua$", "")

-- Whether the hook has raised during the latest attempt.
local fired

local function interrupt()
  fired = true
  debug.sethook()
  error(TIME_LIMIT, 0)
end

-- Each of these gives a function that sets the hook for the next attempt at one call.
local HOOKS = {}

function HOOKS.none()
  return function() end
end

-- For each line of a file, at how many of its instructions it is still to be interrupted. Lua makes
-- the stores of a multiple assignment in no fixed order, so it must be safe to stop between them.
local function interruptionsOf(source)
  local counts = {}
  if source:sub(1, #library) == library then
    for text in io.lines(source:sub(2)) do
      local targets = text:match "^%s+([^=]*,[^=]*) = " or "local"
      counts[#counts + 1] = (targets:find "^local" or targets:find "^for ") and 1 or 16
    end
  end
  return counts
end

-- The first time that the process reaches each line of the library. Every table that is filled at
-- first need is thus left at each stage of its filling.
local remaining = {}
function HOOKS.lines()
  local function onLine(_, line)
    local source = debug.getinfo(2, "S").source
    remaining[source] = remaining[source] or interruptionsOf(source)
    local count = remaining[source][line] or 0
    remaining[source][line] = count - 1
    if count == 1 then
      interrupt()
    elseif count > 1 then
      debug.sethook(interrupt, "", 17 - count)
    end
  end
  return function()
    debug.sethook(onLine, "l")
  end
end

-- After ever more instructions. The steps grow, since a first call runs very many.
function HOOKS.instructions()
  local count, step = 0, os.getenv "GPU_TEST_THOROUGH" and 1 or 5
  return function()
    count = count + step + math.floor(count * step / 100)
    debug.sethook(interrupt, "", count)
  end
end

local function finish(...)
  debug.sethook()
  return ...
end

-- Tries the call that `build` gives until the hook lets it end, and gives its result.
local function persist(name, arm, build)
  repeat
    local fn, arguments = build()
    fired = false
    local ok, result = pcall(function()
      arm()
      return finish(fn(helper.unpack(arguments)))
    end)
    debug.sethook()
    if not fired then
      return assert(ok, name .. ": " .. tostring(result)) and result
    end
    -- `launchAndSynchronize` returns its errors.
    local problem = ok and type(result) == "table" and result.synchronizeError or result
    assert(tostring(problem):find(TIME_LIMIT), name .. " hid the error: " .. tostring(result))
  until false
end

function interrupting.run(hook, folder)
  local calls, gpu = require "spec.support.calls", require "gpu"
  -- LuaJIT calls no hook from compiled code.
  if helper.ffi then
    require("jit").off()
  end
  local ctx = gpu.open()
  local world = persist("the world", HOOKS[hook](), function()
    return calls.world, { ctx, folder }
  end)
  for _ = 1, hook == "instructions" and 2 or 1 do
    for _, call in ipairs(calls.list) do
      call.digest = calls.digest(
        call,
        persist(call.name, HOOKS[hook](), function()
          return call.build(world)
        end)
      )
    end
  end
  for _, call in ipairs(calls.list) do
    print(call.name, (call.digest:gsub("%c", string.byte)))
  end
  ctx:synchronize()
  helper.collect()
  print("bytes in use", ctx:memory().active, world.ctx:borrowers())
end

return interrupting
