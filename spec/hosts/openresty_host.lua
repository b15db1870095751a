local helper = require "spec.support.helper"
local support = require "spec.hosts.support"

local ROOT = assert(os.getenv "GPU_TEST_NGINX", "GPU_TEST_NGINX must name an unpacked nginx")
local HEAVY = 2000000
local FREE_PORT =
  "import socket; s = socket.socket(); s.bind(('127.0.0.1', 0)); print(s.getsockname()[1], end='')"

local Server = {}
Server.__index = Server

function Server:log()
  return helper.readFile(self.folder .. "/log")
end

function Server:logged(pattern)
  return select(2, self:log():gsub(pattern, ""))
end

function Server:await(condition)
  local deadline = os.time() + 120
  while not condition() do
    assert(
      os.time() < deadline and self:logged "%[emerg%]" + self:logged "%[error%]" == 0,
      self:log()
    )
    helper.shell "sleep 0.02"
  end
end

function Server:awaitLog(pattern, times)
  self:await(function()
    return self:logged(pattern) >= times
  end)
end

function Server:curl(path)
  return ("curl -sS --noproxy '*' -m 120 'http://127.0.0.1:%s%s'"):format(self.port, path)
end

function Server:get(path)
  return (helper.shell(self:curl(path)))
end

function Server:signal(name)
  helper.shell(("kill -%s $(cat %s/nginx.pid)"):format(name, helper.quote(self.folder)))
end

-- Returns once another request has seen this one waiting. Gives a function that reads the reply.
function Server:beginHeavy()
  local pipe = assert(io.popen(self:curl("/primes?below=" .. HEAVY) .. " 2>&1"))
  self:await(function()
    return self:get("/status"):find "has 1 waiting"
  end)
  return function()
    local reply = pipe:read "*a"
    pipe:close()
    return reply
  end
end

function Server:awaitEnd()
  self:awaitLog("ended with 0", 1)
  assert.equal(0, self:logged "%[alert%]" + self:logged "%[error%]", self:log())
end

-- The example's configuration, on a free port and with the paths of an nginx that is not installed.
local function start(workers)
  local folder = helper.folder()
  local port = support.run({}, "python3 -c %s", FREE_PORT)
  local server = setmetatable({ folder = folder, port = port }, Server)
  local temporary = ("client_body proxy fastcgi uwsgi scgi"):gsub("%S+", "%0_temp_path %0;")
  local configuration = helper
    .readFile("examples/openresty/nginx.conf")
    :gsub("/usr/lib/nginx", ROOT .. "%0")
    :gsub(":8080;", ":" .. port .. ";")
    :gsub("worker_processes 2", "worker_processes " .. workers)
    :gsub("http {", "%0 " .. temporary)
  helper.writeFile(folder .. "/nginx.conf", configuration)
  helper.writeFile(folder .. "/log", "")
  support.run(
    support.SLOW_DEVICE,
    [[
      cp examples/openresty/primes.lua %s && cd %s && root=%s
      export LD_LIBRARY_PATH="$(echo "$root"/usr/lib/*-linux-*)"
      export LUA_PATH="$root/usr/share/lua/5.1/?.lua;$LUA_PATH"
      ("$root/usr/sbin/nginx" -p "$PWD" -c nginx.conf -e stderr -g "user $(id -un) $(id -gn);"
        echo "ended with $?") >>log 2>&1 &
    ]],
    folder,
    folder,
    ROOT
  )
  helper.defer(function()
    if server:logged "ended with" == 0 then
      server:signal "TERM"
    end
  end)
  server:awaitLog("opened vulkan", workers)
  return server
end

describe("nginx", function()
  local heavyReply = support.primesBelow(HEAVY) .. "\n"

  it("requires the library in the master, and opens a device in each worker", function()
    local server = start(2)
    for _, below in ipairs { 0, 3, 1000, 70001 } do
      assert.equal(support.primesBelow(below) .. "\n", server:get("/primes?below=" .. below))
    end
    helper.contains(server:get "/primes?below=1.5", "whole number")
    server:signal "QUIT"
    server:awaitEnd()
    assert.equal(2, server:logged "closed the context")
  end)

  it("serves others while a request polls, and finishes it through a reload and a quit", function()
    local server = start(1)
    local old, reply = server:get "/status", server:beginHeavy()
    server:signal "HUP"
    assert.equal(heavyReply, reply())
    server:awaitLog("opened vulkan", 2)
    server:awaitLog("exited with code 0", 1)
    assert.not_equal(old, server:get "/status")

    reply = server:beginHeavy()
    server:signal "QUIT"
    assert.equal(heavyReply, reply())
    server:awaitEnd()
    assert.equal(2, server:logged "exited with code 0")
  end)

  it("stops at once with work queued", function()
    local server = start(1)
    local reply = server:beginHeavy()
    server:signal "TERM"
    reply()
    server:awaitLog("ended with 0", 1)
    -- Closing waits for the work, and the master kills a worker that takes over a second or so.
    assert.equal(
      1,
      server:logged "exited with code 0" + server:logged "exited on signal 9\n",
      server:log()
    )
  end)
end)
