-- What the specs of hosts share. .ci/hosts runs them, with the installed rock on Lua's paths.
local assert = require "luassert"
local helper = require "spec.support.helper"

local support = {}

-- The variables that make lavapipe the device, for a test that needs work to take a while.
support.SLOW_DEVICE = { LUA_GPU_DEVICE = "llvmpipe" }

-- Runs a command in which each %s is a quoted argument. It must succeed in time; gives its output.
function support.run(env, format, ...)
  local words = {}
  for place, word in ipairs { ... } do
    words[place] = helper.quote(word)
  end
  local command = format:format(helper.unpack(words))
  local output, status =
    helper.shell("timeout -k 5 300 sh -c " .. helper.quote(command), { env = env })
  assert(status == 0, ("%s\nended with status %d:\n%s"):format(command, status, output))
  return output
end

-- By the sieve of Eratosthenes.
function support.primesBelow(limit)
  local struck, count = require("ffi").new("bool[?]", limit + 1), 0
  for number = 2, limit - 1 do
    if not struck[number] then
      count = count + 1
      for multiple = number * number, limit - 1, number do
        struck[multiple] = true
      end
    end
  end
  return count
end

return support
