-- A request queues its work and then sleeps between polls, so its worker serves others meanwhile.
local gpu = require "gpu"

local primes = {}

local MOST = 2 ^ 24

local ctx, isPrime
local waiting = 0

-- A scope closes the temporaries at once. It cannot yield, so the polling happens outside it.
local function queueCount(below)
  return ctx:scope(function()
    return isPrime:launch(below):reduce("sum"):readAsync()
  end)
end

function primes.start()
  ctx = gpu.open { memoryLimit = 2 ^ 28 }
  isPrime = ctx:kernel(
    "out bool prime",
    [[
      prime = i == 2u || i > 2u && i % 2u == 1u;
      for (uint odd = 3u; prime && odd * odd <= i; odd += 2u) prime = i % odd != 0u;
    ]]
  )
  -- Compiling blocks, so the kernels for a small and a large count are made before any request.
  queueCount(10):wait()
  queueCount(100000):wait()
  ngx.log(ngx.NOTICE, "opened ", ctx:driver())
end

function primes.stop()
  ctx:close()
  ngx.log(ngx.NOTICE, "closed the context")
end

function primes.serve()
  local below = tonumber(ngx.var.arg_below)
  if not (below and below % 1 == 0 and below >= 0 and below <= MOST) then
    ngx.status = ngx.HTTP_BAD_REQUEST
    return ngx.say("below must be a whole number from 0 to ", MOST)
  end
  local future = queueCount(below)
  waiting = waiting + 1
  while not future:ready() do
    ngx.sleep(0.001)
  end
  waiting = waiting - 1
  ngx.say(future:wait()[1])
  future:close()
end

function primes.status()
  ngx.say(("worker %d has %d waiting"):format(ngx.worker.pid(), waiting))
end

return primes
