-- The model of examples/llama in the shape of Llama 3.2 1B, and loading weights. The model is held
-- against `transformers`, and against the same in a few calls of PyTorch (peers/pytorch_models.py).
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local verify = require "bench.harness.verify"

package.path = "examples/?.lua;" .. package.path

local HEAD_WIDTH, SPAN_STEP = 64, 256
-- The logits of these tokens are compared with the peer's. They are about 1 in size.
local SAMPLED, TOLERANCE = 8, 0.15

---@param ctx any
---@param shape integer[]
---@param salt integer
---@return any weights with which a product is about as large as its input
local function weightsOf(ctx, shape, salt)
  return ctx:scope(function()
    local reals = data.reals(ctx, shape[1] * (shape[2] or 1), salt):reshape(shape)
    return (shape[2] and reals * (0.2 / shape[2] ^ 0.5) or reals / 64 + 1):astype "bf16"
  end)
end

---@param ctx any
---@param width integer
---@param layers integer
---@param vocabulary integer
---@return table<string, any>
local function makeWeights(ctx, width, layers, vocabulary)
  local weights, salt = {}, 0
  local function add(name, ...)
    salt = salt + 1
    weights[name .. ".weight"] = weightsOf(ctx, { ... }, salt)
  end
  add("model.embed_tokens", vocabulary, width)
  add("model.norm", width)
  for number = 0, layers - 1 do
    local layer = ("model.layers.%d."):format(number)
    add(layer .. "input_layernorm", width)
    add(layer .. "self_attn.q_proj", width, width)
    add(layer .. "self_attn.k_proj", width / 4, width)
    add(layer .. "self_attn.v_proj", width / 4, width)
    add(layer .. "self_attn.o_proj", width, width)
    add(layer .. "post_attention_layernorm", width)
    add(layer .. "mlp.gate_proj", 4 * width, width)
    add(layer .. "mlp.up_proj", 4 * width, width)
    add(layer .. "mlp.down_proj", width, 4 * width)
  end
  return weights
end

---@alias bench.Forward fun(): any gives logits

---Gives calls that read a whole prompt, and that read its last token again. Both give the same
---logits, by different kernels.
---@return bench.Forward readPrompt
---@return bench.Forward readToken
local function prepare(ctx, width, layers, vocabulary, length)
  local config = require("llama.folder").parseConfig {
    hidden_size = width,
    intermediate_size = 4 * width,
    num_hidden_layers = layers,
    num_attention_heads = width / HEAD_WIDTH,
    num_key_value_heads = width / HEAD_WIDTH / 4,
    vocab_size = vocabulary,
    tie_word_embeddings = true,
  }
  local model = require("llama.model").new(config, makeWeights(ctx, width, layers, vocabulary))
  local span = math.ceil(length / SPAN_STEP) * SPAN_STEP
  local cache, prompt =
    model:newCache(span), (data.hashes(ctx, length, 1) % vocabulary):astype "i32"
  local function reader(first)
    local tokens, positions =
      prompt:slice(0, first), cache.positions:slice(0, first, length - first)
    return function()
      return model:forward(cache, tokens, positions, span)
    end
  end
  return reader(0), reader(length - 1)
end

---@type table<string, fun(ctx: any, ...: bench.Forward): bench.Forward>
local WORKS = {}

function WORKS.prompt(_, readPrompt)
  return readPrompt
end

function WORKS.token(_, _, readToken)
  return readToken
end

function WORKS.graph(ctx, _, readToken)
  local graph, logits = ctx:record(readToken)
  return function()
    graph:replay()
    return logits
  end
end

---A program waits for each token's logits before it can go on, so each call is timed with its wait.
---@param name string
---@param work string
---@param peer string
---@param target number|false
---@param sizes integer[]
---@return bench.Case
local function modelCase(name, work, peer, target, sizes)
  local function run(ctx, calls, answers)
    local readPrompt, readToken = prepare(ctx, unpack(sizes))
    local whole, last = readPrompt(), readToken()
    verify.near("the spread of the logits", whole:std():item(), 1, 0.5)
    verify.near(
      "the gap between prompt and token",
      (whole - last):abs():max():item(),
      0,
      2 * TOLERANCE
    )
    local call = WORKS[work](ctx, readPrompt, readToken)
    -- Chains are fused in the background, which takes this long if their kernels are not on disk.
    measure.mean(ctx, 1.5, call)
    local logits = call()
    for token = 0, type(answers.PyTorch) == "table" and SAMPLED - 1 or -1 do
      verify.near("a logit", logits:item(token), answers.PyTorch["logit" .. token], TOLERANCE)
    end
    return measure.time(ctx, calls, call)
  end
  local job = { ("%s-%s"):format(peer, work), unpack(sizes) }
  return { name = name, job = job, peers = { PyTorch = target }, measure = run }
end

---Loads the model's file, which has just been written and so lies in the system's cache.
local function load(ctx, width, layers, vocabulary)
  local gpu, path = require "gpu", os.tmpname()
  local weights = makeWeights(ctx, width, layers, vocabulary)
  local ok, result = pcall(function()
    gpu.save(path .. ".safetensors", weights)
    for name, loaded in pairs(ctx:load(path .. ".safetensors")) do
      assert(loaded:eq(weights[name]):all():item(), "wrong result: " .. name)
      weights[name] = nil
    end
    assert(not next(weights), "wrong result: an array is missing")
    return measure.time(ctx, 1, function()
      for _, loaded in pairs(ctx:load(path .. ".safetensors")) do
        loaded:close()
      end
    end)
  end)
  os.remove(path .. ".safetensors")
  os.remove(path)
  return ok and result or error(result, 0)
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local sizes = scale.full and { 2048, 16, 128256, 512 } or { 256, 2, 1000, 32 }
  -- With fewer tokens, the same layers make a file of 2 GB.
  local saved = { sizes[1], sizes[2], sizes[3] / 8 }
  local prompt = "prompt-" .. sizes[4]
  return {
    modelCase(prompt .. "/transformers", "prompt", "transformers", 1, sizes),
    modelCase(prompt .. "/by-hand", "prompt", "llama", false, sizes),
    modelCase("token/transformers", "token", "transformers", 2, sizes),
    modelCase("token/by-hand", "token", "llama", false, sizes),
    modelCase("token-in-graph/transformers", "graph", "transformers", 1, sizes),
    modelCase("token-in-graph/by-hand", "graph", "llama", false, sizes),
    {
      name = "load",
      job = { "load-weights", unpack(saved) },
      peers = { PyTorch = 1.5 },
      measure = function(ctx)
        return load(ctx, unpack(saved))
      end,
    },
  }
end
