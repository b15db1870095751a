-- Draws the next token from a model's logits, by top-k and top-p (Holtzman et al., 2020). Only the
-- token comes back to the host.
local gpu = require "gpu"

---@param logits gpu.Buffer
---@param settings llama.Settings
---@param chance gpu.Buffer one random number, at least 0 and less than 1
---@return integer token
return function(logits, settings, chance)
  if settings.temperature == 0 then
    return logits:argmax():item()
  end
  local best, tokens = logits:topk(math.min(settings.topK, logits.count))
  local totals = (best / settings.temperature):softmax():cumsum()
  -- Top-p keeps the tokens up to the first at which the total reaches p, or else all of them.
  local kept = gpu.where(totals:ge(settings.topP), totals, totals:max()):min()
  return tokens:take(totals:searchsorted(chance * kept)):item()
end
