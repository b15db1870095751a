-- Results that are still being compiled. A function that may take long gives either its result or a
-- Pending: a task of the core, and the step to take once that is done. The caller then chooses to
-- run the tasks itself, or to leave them to worker threads. Steps run on the caller's thread.
local core = require "gpu.core"

local pending = {}

---@class gpu.shader.Pending
---@field task gpu.core.Task
---@field step fun(): any gives the result, or another Pending

local PENDING = {}

---@param value any
---@return boolean
local function isPending(value)
  return getmetatable(value) == PENDING
end

---@param task gpu.core.Task
---@param step fun(): any
---@return gpu.shader.Pending
function pending.after(task, step)
  return setmetatable({ task = task, step = step }, PENDING)
end

---`fn` of a result, as soon as there is one.
---@param value any a result or a Pending
---@param fn fun(result: any): any
---@return any
function pending.map(value, fn)
  if not isPending(value) then
    return fn(value)
  end
  return pending.after(value.task, function()
    return pending.map(value.step(), fn)
  end)
end

---Gives a function `cancel`. If that is collected without having been called, `action` runs.
---@param action function whose errors are ignored
---@return function cancel
function pending.ifDropped(action)
  local function finalize()
    pcall(action)
  end
  -- Before Lua 5.2, only a userdata can have a finalizer.
  local newproxy = rawget(_G, "newproxy")
  local guard = newproxy and newproxy(true) or setmetatable({}, { __gc = finalize })
  getmetatable(guard).__gc = finalize
  return function()
    getmetatable(guard).__gc = nil
  end
end

---Takes the steps whose tasks are done, and leaves the next task with a worker.
---@param value any
---@return any
local function advance(value)
  while isPending(value) and core.pollTask(value.task) do
    value = value.step()
  end
  return value
end

---@param value gpu.shader.Pending
---@return any
local function finishTask(value)
  core.finishTask(value.task)
  return value.step()
end

---@param value any
---@return any result
function pending.wait(value)
  while isPending(value) do
    value = finishTask(value)
  end
  return value
end

---Replaces each item of a list with its result, compiling them side by side.
---@param list any[]
---@return any[] list
function pending.waitForAll(list)
  repeat
    local first
    for place, value in ipairs(list) do
      list[place] = advance(value)
      first = first or isPending(list[place]) and place
    end
    if first then
      list[first] = finishTask(list[first])
    end
  until not first
  return list
end

---A function that gives what `start` makes, or nil while workers are at it. With `wait` it always
---gives that. Its first call runs `start`, and so does the next call after an error.
---@param start fun(): any
---@return fun(wait: boolean?): any
function pending.poller(start)
  local state
  return function(wait)
    local value = state or start()
    state = nil
    state = wait and pending.wait(value) or advance(value)
    return not isPending(state) and state or nil
  end
end

return pending
