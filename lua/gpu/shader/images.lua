-- A whole shader's images, textures, texel buffers and samplers as parameters. Which format a
-- buffer fits is found at each launch, in csrc/runtime/launch_image.c.
local images = {}

local BUFFER, STORAGE = 5, 2
-- By SPIR-V's `Dim`.
local RANKS = { [0] = 1, [1] = 2, [2] = 3, [BUFFER] = 1 }
local CUBE = 3

---@param view gpu.shader.View
---@param node gpu.shader.Node a type
---@return gpu.shader.Node? image itself, or the image that it combines with a sampler
local function imageOf(view, node)
  return node.kind == "image" and node or view.nodes[node.image]
end

---Why a variable of this type cannot be a parameter, if it cannot.
---@param view gpu.shader.View
---@param node gpu.shader.Node
---@return string?
function images.problem(view, node)
  local image = imageOf(view, node)
  if not image then
    return node.kind ~= "sampler" and "neither an image nor a sampler" or nil
  elseif not RANKS[image.dim] then
    return image.dim == CUBE and "a cube image" or "an image that is not 1D, 2D, 3D or a buffer"
  elseif image.arrayed == 1 then
    return "an arrayed image"
  elseif image.multisampled == 1 then
    return "a multisampled image"
  elseif view.nodes[image.element].bits ~= 32 then
    return "an image whose texels the shader does not see as 32 bits each"
  end
end

---@param view gpu.shader.View
---@param node gpu.shader.Node the type of the variable, or of its elements
---@param variable gpu.shader.Node
---@return gpu.core.Parameter parameter with no name, place or `samplers` yet
function images.parameter(view, node, variable)
  local image = imageOf(view, node)
  if not image then
    return { name = "", role = "sampler", descriptor = "sampler" }
  end
  local stores = image.sampled == STORAGE
  local descriptor = node.kind == "combined" and "combined" or stores and "image" or "texture"
  return {
    name = "",
    role = "image",
    descriptor = image.dim == BUFFER and (stores and "storageTexels" or "uniformTexels")
      or descriptor,
    rank = RANKS[image.dim],
    format = image.format,
    seenAs = view.nodes[image.element].kind,
    reads = not variable.writeonly,
    writes = stores and not variable.readonly,
  }
end

---Whether the shader may read a separate texture through a separate sampler.
---@param view gpu.shader.View
---@param texture integer a variable's id
---@param sampler integer
---@return boolean
local function mayMeet(view, texture, sampler)
  for _, pair in ipairs(view.lists.pair) do
    local textureFits = pair.texture == texture or pair.texture == 0
    if textureFits and (pair.sampler == sampler or pair.sampler == 0) then
      return true
    end
  end
  return false
end

---Gives each sampler a bit of its own, and each texture the bits of those that may read it. A
---separate sampler that reads only integers is marked so, since those cannot be filtered.
---@param view gpu.shader.View
---@param drafts gpu.shader.Draft[] at most 32
function images.linkSamplers(view, drafts)
  for place, draft in ipairs(drafts) do
    local own, bit = draft.parameter, 2 ^ (place - 1)
    if own.descriptor == "combined" then
      own.samplers = bit
    elseif own.descriptor == "sampler" then
      own.samplers, own.seenAs = bit, "uint"
      for _, other in ipairs(drafts) do
        local texture = other.parameter
        if texture.descriptor == "texture" and mayMeet(view, other.variable, draft.variable) then
          texture.samplers = (texture.samplers or 0) + bit
          own.seenAs = texture.seenAs == "float" and "float" or own.seenAs
        end
      end
    end
  end
end

return images
