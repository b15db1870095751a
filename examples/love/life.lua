-- Particle life: each kind of particle is drawn to or flees each other kind within a short reach,
-- and creatures emerge. The idea is Jeffrey Ventrella's Clusters, with Tom Mohr's force curve.
-- A spatial hash makes a step linear in the number of particles: sorted by cell, those near one lie
-- in nine runs. This file knows nothing of LÖVE.
local gpu = require "gpu"

local life = {}

life.REACH = 40 -- in pixels; also the side of a cell, so it must divide the width and the height

-- How strongly a kind (the row) is drawn to another (the column).
life.ATTRACTION = {
  { 0.9, 0.4, 0, -0.1, -0.2 },
  { -0.2, 0.9, 0.4, 0, -0.1 },
  { -0.1, -0.2, 0.9, 0.4, 0 },
  { 0, -0.1, -0.2, 0.9, 0.4 },
  { 0.4, 0, -0.1, -0.2, 0.9 },
}

local COLOURS = {
  { 1, 0.06, 0.2 },
  { 1, 0.42, 0.03 },
  { 0.05, 0.85, 0.35 },
  { 0.03, 0.35, 1 },
  { 0.45, 0.1, 1 },
}

local Particle = gpu.struct("Particle", "vec2 position; vec2 velocity; u32 kind")

local HEADER = [[
  const ivec2 CELLS = ivec2(WIDTH, HEIGHT) / REACH;
  const vec2 SIZE = vec2(WIDTH, HEIGHT);
  ivec2 cellOf(vec2 position) { return min(ivec2(position) / REACH, CELLS - 1); }
  // The world wraps round at its edges.
  int numberOf(ivec2 cell) { cell = (cell + CELLS) % CELLS; return cell.y * CELLS.x + cell.x; }
  vec2 shortest(vec2 apart) { return apart - SIZE * round(apart / SIZE); }
]]

local SCATTER = [[
  p.position = chance * SIZE;
  p.kind = i % KINDS;
]]

local MOVE = [[
  p = sorted(i);
  vec2 push = vec2(0), pull = vec2(0);
  float crowd = 0;
  for (int around = 0; around < 9; around++) {
    int cell = numberOf(cellOf(p.position) + ivec2(around % 3, around / 3) - 1);
    for (uint j = starts(cell), end = starts(cell + 1); j < end; j++) {
      vec2 apart = shortest(sorted(j).position - p.position) / REACH;
      float far = length(apart);
      if (far == 0 || far >= 1) continue;
      // All kinds repel close by. Beyond that, the attraction rises and falls again.
      float rise = max(0, 1 - abs(2 * far - 1.3) / 0.7);
      push += apart / far * min(0, far / 0.3 - 1);
      pull += apart / far * rise * attraction(p.kind, sorted(j).kind);
      crowd += 1 - far;
    }
  }
  vec2 away = shortest(p.position - vec2(pointer(0), pointer(1))) / REACH;
  vec2 stir = pointer(2) * vec2(-away.y, away.x) * exp(-0.3 * dot(away, away));
  // A crowd weakens attraction, or all would end in a few clumps.
  p.velocity = 0.7 * p.velocity + 0.15 * push + 0.1 * pull / (1 + crowd * crowd / 2500) + 2 * stir;
  p.position = mod(p.position + p.velocity, SIZE);
]]

-- Light is added as integers, which every device can do atomically.
local SHINE = [[
  for (int around = 0; around < 25; around++) {
    vec2 pixel = floor(p.position) + vec2(around % 5, around / 5) - 2;
    vec2 off = pixel + 0.5 - p.position;
    uvec3 ray = uvec3(256 * colours(p.kind) / pow(1 + dot(off, off), 2));
    ivec2 at = ivec2(mod(pixel, SIZE));
    for (int hue = 0; hue < 3; hue++) atomicAdd(light(at.y, at.x, hue), ray[hue]);
  }
]]

local DEVELOP = [[
  trail = 0.92 * trail + vec3(light) / 256;
  vec3 exposure = vec3(0.001, 0.0015, 0.005) + 1.2 * vec3(light) / 256 + 0.16 * trail;
  rgba = packUnorm4x8(vec4(sqrt(1 - exp(-exposure)), 1));
  light = uvec3(0);
]]

---Replaying the result's `step` moves its `particles` and draws them into `picture`, as RGBA bytes.
---`pointer` is x, y and how hard to stir there.
---@param ctx gpu.Context
---@param options { width: integer, height: integer, count: integer }
function life.new(ctx, options)
  local width, height, count = options.width, options.height, options.count
  local cells = (width / life.REACH) * (height / life.REACH)
  local constants = { WIDTH = width, HEIGHT = height, REACH = life.REACH, KINDS = #COLOURS }
  local function kernel(parameters, body)
    return ctx:kernel(parameters, body, { header = HEADER, constants = constants })
  end
  local scatter = kernel("in vec2 chance, out Particle p", SCATTER)
  local hash = kernel("in Particle p, out u32 cell", "cell = numberOf(cellOf(p.position));")
  local move = kernel(
    "in Particle sorted[], in u32 starts[], in f32 attraction[][], in f32 pointer[], "
      .. "out Particle p",
    MOVE
  )
  local shine = kernel("in Particle p, in vec3 colours[], inout u32 light[][][]", SHINE)
  local develop = kernel("inout uvec3 light, inout vec3 trail, out u32 rgba", DEVELOP)

  local particles =
    scatter(ctx:random("f32", { count, 2 }, { seed = 1 }), ctx:empty(Particle, count))
  local attraction, colours = ctx:buffer("f32", life.ATTRACTION), ctx:buffer("vec3", COLOURS)
  local light, trail = ctx:zeros("u32", { height, width, 3 }), ctx:zeros("vec3", { height, width })
  local pointer = ctx:zeros("f32", 3)

  local step, picture = ctx:record(function()
    local keys, sorted = hash(particles):sort { values = particles, bits = 16 }
    local starts = keys:histogram(cells + 1):scan { exclusive = true }
    move(sorted, starts, attraction, pointer, particles)
    shine(particles, colours, light)
    return (select(3, develop(light, trail)))
  end)
  return { step = step, particles = particles, picture = picture, pointer = pointer }
end

return life
