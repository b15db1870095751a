local helper = require "spec.support.helper"
local json = require "dkjson"
local numpy = require "spec.support.numpy"

package.path = "examples/?.lua;" .. package.path
local Model = require "llama.model"
local Tokenizer = require "llama.tokenizer"
local folder = require "llama.folder"
local generate = require "llama.generate"

local GREEDY = { count = 4, temperature = 0, seed = 1 }

local function isThorough()
  return os.getenv "GPU_TEST_THOROUGH" or helper.context():info().kind ~= "cpu"
end

-- Runs a maker of spec/support/llama.py, and gives its folder and its answers.
local function make(call, ...)
  local path = helper.folder()
  numpy.run(helper.readFile "spec/support/llama.py" .. call:format(...) .. "\n", path)
  return path, folder.readJson(path .. "/answers.json")
end

local function open(path)
  return Model.new(folder.readConfig(path), folder.loadWeights(helper.context(), path))
end

local function tokensOf(model, prompt, settings)
  local tokens = {}
  for token in generate(model, prompt, settings) do
    tokens[#tokens + 1] = token
  end
  return tokens
end

local function agrees(path, answers, tolerance)
  local made = 0
  for token, logits in
    generate(open(path), answers.prompt, { count = #answers.tokens, temperature = 0, seed = 1 })
  do
    made = made + 1
    helper.near(answers.logits[made], logits:toTable(), tolerance, "the logits of token " .. made)
    assert.equal(answers.tokens[made], token)
  end
  assert.equal(#answers.tokens, made)
end

local function edit(path, changes)
  local value = folder.readJson(path)
  for name, change in pairs(changes) do
    value[name] = change
  end
  helper.writeFile(path, json.encode(value))
end

local function refuses(words, fn, ...)
  local ok, problem = pcall(fn, ...)
  assert.is_false(ok)
  helper.contains(problem, words)
end

describe("the Llama example's tokenizer", function()
  for _, manner in ipairs { "llama", "smol" } do
    it(("agrees with the tokenizers library, in the manner of %s"):format(manner), function()
      local path, cases =
        make("make_tokenizer('.', '%s', %d)", manner, isThorough() and 3000 or 200)
      local tokenizer = Tokenizer.new(folder.readJson(path .. "/tokenizer.json"))
      assert.is_true(#cases >= 200)
      for _, case in ipairs(cases) do
        helper.same(case.tokens, tokenizer:encode(case.text), ("%q"):format(case.text))
        local pieces = helper.sequence(#case.tokens, function(place)
          return tokenizer:decode(case.tokens[place + 1])
        end)
        assert.equal(case.decoded, table.concat(pieces))
      end
      refuses("not UTF-8", tokenizer.encode, tokenizer, "caf\233")
    end)
  end

  it("refuses one that it would misread", function()
    local function new(changes)
      changes.model = { vocab = {}, merges = {} }
      changes.pre_tokenizer = changes.pre_tokenizer or { type = "ByteLevel" }
      return Tokenizer.new(changes)
    end
    assert.same({}, new({}):encode "")
    refuses("other than byte-level BPE", new, { pre_tokenizer = { type = "Metaspace" } })
    refuses("a normalizer", new, { normalizer = { type = "NFC" } })
    refuses("RobertaProcessing", new, { post_processor = { type = "RobertaProcessing" } })
    refuses("spacing of <m>", new, { added_tokens = { { content = "<m>", lstrip = true } } })
  end)
end)

describe("the Llama example's model #shaders", function()
  for _, case in ipairs {
    { "float32", rope = "new", tied = "True", files = 1, length = 254, tolerance = 1e-4 },
    { "float32", rope = "old", tied = "False", files = 3, length = 254, tolerance = 1e-4 },
    { "float32", rope = "plain", tied = "True", files = 1, length = 700, tolerance = 1e-4 },
    { "float16", rope = "old", tied = "False", files = 1, length = 1, tolerance = 2e-2 },
    { "bfloat16", rope = "new", tied = "True", files = 2, length = 513, tolerance = 1e-1 },
  } do
    local name = "gives NumPy's logits in %s after %d tokens, with %s RoPE settings"
    it(name:format(case[1], case.length, case.rope), function()
      if case.length ~= 254 and not isThorough() then
        helper.skip "this compiles many kernels; set GPU_TEST_THOROUGH=1"
      end
      local call = "make_model('.', '%s', '%s', %s, %d, %d, 5)"
      local path, answers = make(call, case[1], case.rope, case.tied, case.files, case.length)
      assert.equal(case.length, #answers.prompt)
      agrees(path, answers, case.tolerance)
    end)
  end

  it("gives the logits and tokens of transformers, for a model that it saved", function()
    local probe =
      "import importlib.util as u\nprint(all(map(u.find_spec, ['torch', 'transformers'])))"
    if not numpy.run(probe):find "True" then
      helper.skip "the Python here lacks torch or transformers"
    end
    local path, answers = make "make_with_transformers('.', 240, 30)"
    agrees(path, answers, 2e-4)
  end)

  it("draws from the top k, and of those from the top p, in proportion", function()
    local ctx, shares = helper.context(), { 0.05, 0.4, 0.1, 0.25, 0.2 }
    local logits = ctx:buffer("f32", shares):log()
    local model = { context = ctx, config = { positions = 9000, stops = {} } }
    function model.newCache()
      return { positions = ctx:zeros("i32", 1) }
    end
    function model.forward()
      return logits:clone()
    end
    local function draws(wanted, settings)
      settings.count, settings.seed = 1000, 5
      local found = { 0, 0, 0, 0, 0 }
      for token in generate(model, { 0 }, settings) do
        found[token + 1] = found[token + 1] + 1 / settings.count
      end
      helper.near(wanted, found, 0.045)
      for token, share in ipairs(wanted) do
        assert.equal(share == 0, found[token] == 0)
      end
    end
    draws(shares, { temperature = 1, topK = 50, topP = 1 })
    draws({ 0, 0.47, 0, 0.29, 0.24 }, { temperature = 1, topK = 3, topP = 1 })
    draws({ 0, 0.62, 0, 0.38, 0 }, { temperature = 1, topK = 50, topP = 0.6 })
    draws({ 0, 0.61, 0, 0.24, 0.15 }, { temperature = 0.5, topK = 4, topP = 0.9 })
  end)

  it("continues a prompt from the command line, up to a token that ends a text", function()
    local path, answers = make "make_model('.', 'float32', 'new', False, 1, 254, 4)"
    local function run(words)
      local command = "%s examples/llama.lua %s %s %s"
      return helper.shell(
        command:format(helper.lua, helper.quote(path), helper.quote(answers.text), words)
      )
    end
    local tokenizer, tokens =
      Tokenizer.new(folder.readJson(path .. "/tokenizer.json")), answers.tokens
    edit(path .. "/config.json", { eos_token_id = { 1, tokens[3] } })
    local wanted = answers.text .. tokenizer:decode(tokens[1]) .. tokenizer:decode(tokens[2])
    assert.same({ wanted .. "\n", 0 }, { run "temperature=0" })
    for _, words in ipairs { "topk=3", "topK=0", "count=1.5", "topP" } do
      helper.contains(run(words), "usage:")
    end
    edit(path .. "/config.json", { max_position_embeddings = 255 })
    assert.same({ tokens[1] }, tokensOf(open(path), answers.prompt, GREEDY))
    edit(path .. "/config.json", { max_position_embeddings = 253 })
    refuses("the prompt has 254 tokens", tokensOf, open(path), answers.prompt, GREEDY)
    edit(path .. "/config.json", { num_key_value_heads = 3 })
    refuses("lacks model.layers.0.self_attn.k_proj.weight of the shape { 48 48 }", open, path)
    edit(path .. "/config.json", { rope_parameters = { rope_type = "yarn" } })
    refuses("yarn is not supported", open, path)
    edit(path .. "/config.json", { attention_bias = true })
    refuses("attention_bias = true is not supported", open, path)
  end)
end)
