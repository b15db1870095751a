-- Runs the chosen cases of one suite: ours first, then each peer once, with our context closed.
local loopSeconds = require "bench.harness.loops"
local measure = require "bench.harness.measure"
local peers = require "bench.harness.peers"

---@class bench.Scale
---@field full boolean whether the device can take the sizes that the targets speak of
---@field large integer the elements of the largest input

---@class bench.Case
---@field name string
---@field measure fun(ctx: any, calls: integer): number|bench.Figure[] checks, then measures
---@field calls? integer in one timed repetition, on both sides
---@field atMost? number seconds
---@field peers? table<string, number|false> the least ratio to each, or false for no target
---@field job? (string|integer)[] the peers' name for the work, then its sizes
---@field loop? string the baseline
---@field steps? number of the baseline
---@field fresh? boolean whether it needs a context that has cached nothing

local PEER_ORDER = { "CUDA", "CUB", "PyTorch", "CuPy" }

---@param case bench.Case
---@param ctx any
---@return bench.Figure[]
local function measureCase(case, ctx)
  local result = case.measure(ctx, case.calls or 1)
  measure.settle(ctx)
  local figures = type(result) == "table" and result or { { value = result, atMost = case.atMost } }
  for _, figure in ipairs(figures) do
    figure.name = case.name .. (figure.name and "/" .. figure.name or "")
  end
  figures[1].loop = case.loop and loopSeconds(case.loop, case.steps)
  return figures
end

---@param cases bench.Case[]
---@return bench.Figure[][] figures of each case
local function measureAll(cases)
  local gpu = require "gpu"
  local results, used = {}, false
  for index, case in ipairs(cases) do
    if case.fresh and used then
      gpu.shared():close()
    end
    local ok, figures = pcall(measureCase, case, gpu.shared())
    results[index] = ok and figures or { { name = case.name, problem = tostring(figures) } }
    used = ok
    if not ok then
      -- A fault may still be queued, or the device lost.
      gpu.shared():close()
    end
  end
  gpu.shared():close()
  return results
end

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
    if case.peers and case.peers[peer] ~= nil and not seen[jobOf(case)] then
      jobs[#jobs + 1], seen[jobOf(case)] = jobOf(case), true
    end
  end
  return jobs
end

---A case's first peer shares our row, and each further one gets a row of its own.
---@param figures bench.Figure[]
---@param peer string
---@param target number|false
---@param answer number|string|nil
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
    figure.peerValue = answer
  end
end

---@param cases bench.Case[]
---@param withPeers boolean
---@return bench.Figure[] figures
---@return string[] peers a description of each
return function(cases, withPeers)
  local results, descriptions = measureAll(cases), {}
  for _, peer in ipairs(PEER_ORDER) do
    local jobs, answers, problem = jobsOf(peer, cases), {}, nil
    if withPeers and #jobs > 0 then
      local ok, description, given = pcall(peers.run, peer, jobs)
      if ok then
        descriptions[#descriptions + 1], answers = description, given
      else
        problem = description
      end
    end
    for index, case in ipairs(cases) do
      if case.peers and case.peers[peer] ~= nil then
        compare(results[index], peer, case.peers[peer], problem or answers[jobOf(case)])
      end
    end
  end
  local figures = {}
  for _, result in ipairs(results) do
    for _, figure in ipairs(result) do
      figures[#figures + 1] = figure
    end
  end
  return figures, descriptions
end
