-- Runs the chosen cases of one suite: each peer once, with our context closed, and then ours.
local loopSeconds = require "bench.harness.loops"
local measure = require "bench.harness.measure"
local peers = require "bench.harness.peers"

---@class bench.Scale
---@field full boolean whether the device can take the sizes that the targets speak of
---@field large integer the elements of the largest input

---@alias bench.Answers table<string, bench.Answer> by peer

---@class bench.Case
---@field name string
---@field measure fun(ctx: any, calls: integer, answers: bench.Answers): number|bench.Figure[]
---@field calls? integer in one timed repetition, on both sides
---@field atMost? number seconds
---@field peers? table<string, number|false> the least ratio to each, or false for no target
---@field asks? table<string, true> peers whose answers `measure` reports by itself
---@field job? (string|integer)[] the peers' name for the work, then its sizes
---@field loop? string the baseline
---@field steps? number of the baseline
---@field fresh? boolean whether it needs a context that has cached nothing

local PEER_ORDER = { "CUDA", "CUB", "PyTorch", "torch.compile", "CuPy" }

---@param case bench.Case
---@return string
local function jobOf(case)
  return table.concat({ case.job[1], case.calls or 1, unpack(case.job, 2) }, ":")
end

---@param peer string
---@param cases bench.Case[]
---@return string[]
local function jobsOf(peer, cases)
  local jobs, seen = {}, {}
  for _, case in ipairs(cases) do
    if (case.peers or case.asks or {})[peer] ~= nil and not seen[jobOf(case)] then
      jobs[#jobs + 1], seen[jobOf(case)] = jobOf(case), true
    end
  end
  return jobs
end

---A case's first peer shares our row, and each further one gets a row of its own.
---@param figures bench.Figure[]
---@param peer string
---@param target number|false
---@param answer? bench.Answer
local function compare(figures, peer, target, answer)
  local figure = figures[1]
  if figure.peer then
    figure = { name = figure.name, value = figure.value }
    figures[#figures + 1] = figure
  end
  figure.peer, figure.atLeast = peer, target or nil
  if type(answer) == "string" then
    figure.problem = figure.problem or peer .. " " .. answer
  else
    figure.peerValue = answer and answer.seconds
  end
end

---@param cases bench.Case[]
---@return table<string, bench.Answers> answers by job
---@return string[] descriptions
local function askPeers(cases)
  local answers, descriptions = {}, {}
  for _, peer in ipairs(PEER_ORDER) do
    local jobs = jobsOf(peer, cases)
    if #jobs > 0 then
      local ok, description, given = pcall(peers.run, peer, jobs)
      descriptions[#descriptions + 1] = ok and description or nil
      for _, job in ipairs(jobs) do
        answers[job] = answers[job] or {}
        answers[job][peer] = not ok and description or given[job]
      end
    end
  end
  return answers, descriptions
end

---@param case bench.Case
---@param ctx any
---@param answers bench.Answers
---@return bench.Figure[]
local function measureCase(case, ctx, answers)
  local result = case.measure(ctx, case.calls or 1, answers)
  measure.settle(require("gpu").shared())
  local figures = type(result) == "table" and result or { { value = result, atMost = case.atMost } }
  for _, figure in ipairs(figures) do
    figure.name = case.name .. (figure.name and "/" .. figure.name or "")
  end
  if case.loop then
    figures[1].loop = loopSeconds(case.loop, case.steps)
  end
  return figures
end

---@param cases bench.Case[]
---@param withPeers boolean
---@return bench.Figure[] figures
---@return string[] peers a description of each
return function(cases, withPeers)
  local gpu = require "gpu"
  local answersByJob, descriptions = askPeers(withPeers and cases or {})
  local all, used = {}, false
  for _, case in ipairs(cases) do
    if case.fresh and used then
      gpu.shared():close()
    end
    local answers = case.job and answersByJob[jobOf(case)] or {}
    -- These times are warm. `first-sort` and the plain loops are not, and open their own contexts.
    require("gpu.op.tuning").of(gpu.shared()).awaitsKernels = true
    local ok, figures = pcall(measureCase, case, gpu.shared(), answers)
    used = ok
    if not ok then
      figures = { { name = case.name, problem = tostring(figures) } }
      -- A fault may still be queued, or the device lost.
      gpu.shared():close()
    end
    for _, peer in ipairs(PEER_ORDER) do
      if case.peers and case.peers[peer] ~= nil then
        compare(figures, peer, case.peers[peer], answers[peer])
      end
    end
    for _, figure in ipairs(figures) do
      all[#all + 1] = figure
    end
  end
  gpu.shared():close()
  return all, descriptions
end
