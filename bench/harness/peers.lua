-- Builds and runs the programs in bench/peers.
--
-- A peer's arguments are the three numbers of the timing method, then jobs: `work:calls:size...`.
-- It prints `absent WHY`, or `version TEXT` and for each job `seconds JOB N` or `failed JOB WHY`.
-- Further figures may follow the seconds, each as `NAME=N`.
local host = require "bench.harness.host"
local measure = require "bench.harness.measure"

local peers = {}

local SOURCES, BUILD = "bench/peers/", "build/bench/"
local COMPILED = { CUDA = "cuda", CUB = "cub" }
local SCRIPTS =
  { CuPy = "cupy_peer.py", PyTorch = "pytorch_peer.py", ["torch.compile"] = "compile_peer.py" }
local NOT_FOUND = 127

---A job's `seconds` and further figures, or why it failed.
---@alias bench.Answer table<string, number>|string

---Staleness goes by the sources' text, since a copy to another machine changes their times.
---@param name string
---@param architecture string
---@param force? boolean
---@return boolean built false without nvcc
local function build(name, architecture, force)
  local program, source, text = BUILD .. name, SOURCES .. name .. ".cu", ""
  for _, path in ipairs { source, SOURCES .. "harness.cuh", SOURCES .. "hash.cuh" } do
    text = text .. assert(host.read(path))
  end
  if not force and host.read(program .. ".sources") == text and host.read(program) then
    return true
  end
  host.run { "mkdir", "-p", BUILD }
  local target = "-arch=" .. architecture
  local output, status =
    host.run { "nvcc", "-O3", "-std=c++17", "--extended-lambda", target, "-o", program, source }
  if status == NOT_FOUND then
    return false
  elseif status ~= 0 then
    error(("%s does not compile:\n%s"):format(source, output), 0)
  end
  host.write(program .. ".sources", text)
  return true
end

---@param architecture string as nvcc names it, such as `sm_90`
function peers.build(architecture)
  for _, name in pairs(COMPILED) do
    assert(build(name, architecture, true), "nvcc is not installed")
  end
end

---@param peer string
---@param jobs string[]
---@return string description its version, or why it is absent
---@return table<string, bench.Answer> answers by job
function peers.run(peer, jobs)
  local command
  if SCRIPTS[peer] then
    command = { "python3", "-B", SOURCES .. SCRIPTS[peer] }
  elseif build(COMPILED[peer], "native") then
    command = { BUILD .. COMPILED[peer] }
  else
    return peer .. " is absent: nvcc is not installed", {}
  end
  for _, word in ipairs {
    measure.repetitions,
    measure.warmSeconds,
    measure.timedSeconds,
    unpack(jobs),
  } do
    command[#command + 1] = tostring(word)
  end
  local output, status = host.run(command)
  local lines = "\n" .. output
  local absence = status == NOT_FOUND and "not installed" or lines:match "\nabsent ([^\n]*)"
  if absence then
    return ("%s is absent: %s"):format(peer, absence), {}
  end
  local answers = {}
  for _, job in ipairs(jobs) do
    answers[job] = ("ended with status %d: %s"):format(status, output:sub(-400))
  end
  for job, reason in lines:gmatch "\nfailed (%S+) ([^\n]*)" do
    answers[job] = reason
  end
  for job, figures in lines:gmatch "\nseconds (%S+) ([^\n]*)" do
    answers[job] = {}
    for name, value in ("seconds=" .. figures):gmatch "(%S+)=(%S+)" do
      answers[job][name] = tonumber(value)
    end
  end
  return lines:match "\nversion ([^\n]*)" or peer, answers
end

return peers
