-- Ink in a box of water, by Jos Stam's Stable Fluids, with the vorticity confinement of Fedkiw,
-- Stam and Jensen. This file knows nothing of LÖVE.
--
-- The grid is staggered: a cell's velocity is the flow through its right side and its bottom, in
-- cells a step. The edge rules make the walls. Positions are (x, y), and indices are (row, column).
local gpu = require "gpu"

local fluid = {}

local CELL = 4 -- the side of a cell in pixels, which must divide the width and the height

gpu.struct("Brush", "vec2 at; vec2 moved; vec3 colour")

local HEADER = [[
  // A cell's own sides lie half a cell past its centre.
  vec2 flowAt(vec2 at) {
    return vec2(flow_sample(at.yx - vec2(0, 0.5)).x, flow_sample(at.yx - vec2(0.5, 0)).y);
  }
  // How much of the brush a pixel gets, along the whole stroke since the last step.
  float touch(Brush brush, vec2 pixel) {
    vec2 off = pixel - brush.at, moved = brush.moved;
    off += moved * clamp(-dot(off, moved) / (dot(moved, moved) + 1e-6), 0, 1);
    return exp(-dot(off, off) / 300);
  }
]]

local CURL = [[
  int r = coord[0], c = coord[1];
  curl = flow(r, c + 1).y - flow(r, c).y - flow(r + 1, c).x + flow(r, c).x;
]]

local MOVE = [[
  int r = coord[0], c = coord[1];
  // Each side takes the velocity of the water that arrives there.
  vec2 here = vec2(c, r), right = here + vec2(0.5, 0), bottom = here + vec2(0, 0.5);
  moved = 0.998 * vec2(flowAt(right - flowAt(right)).x, flowAt(bottom - flowAt(bottom)).y);
  // Sampling blurs the eddies, so they are spun up again.
  vec2 inward = vec2(abs(curl(r, c + 1)) - abs(curl(r, c - 1)),
                     abs(curl(r + 1, c)) - abs(curl(r - 1, c)));
  moved += 0.12 * curl(r, c) * vec2(inward.y, -inward.x) / (length(inward) + 1e-5);
  moved += 0.3 * touch(brush, (here + 0.5) * CELL) * brush.moved / CELL;
  if (c == range[1] - 1) moved.x = 0;
  if (r == range[0] - 1) moved.y = 0;
]]

local SPREAD = [[
  int r = coord[0], c = coord[1];
  outflow = flow(r, c).x - flow(r, c - 1).x + flow(r, c).y - flow(r - 1, c).y;
]]

-- One round of Jacobi's method, towards the pressure that cancels each cell's outflow.
local RELAX = [[
  int r = coord[0], c = coord[1];
  better = (p(r, c - 1) + p(r, c + 1) + p(r - 1, c) + p(r + 1, c) - outflow) / 4;
]]

local PROJECT = [[
  int r = coord[0], c = coord[1];
  flow = moved - (vec2(p(r, c + 1), p(r + 1, c)) - p(r, c));
]]

local CARRY = [[
  vec2 pixel = vec2(coord[1], coord[0]);
  vec2 from = pixel - CELL * flowAt((pixel + 0.5) / CELL - 0.5);
  carried = 0.996 * ink_sample(from.yx) + 0.3 * touch(brush, pixel) * brush.colour;
  rgba = packUnorm4x8(vec4(sqrt(1 - exp(-carried - vec3(0.001, 0.0015, 0.005))), 1));
]]

---Replaying the result's `step` stirs its `flow` with its `brush`, and draws the ink into
---`picture`, as RGBA bytes. `moved` is the flow before the pressure acts.
---@param ctx gpu.Context
---@param options { width: integer, height: integer, rounds: integer }
function fluid.new(ctx, options)
  local sampling = { header = HEADER, constants = { CELL = CELL } }
  local findCurl = ctx:kernel("in vec2 flow[][] clamp, out f32 curl", CURL)
  local move = ctx:kernel(
    "in vec2 flow[][] clamp, in f32 curl[][] clamp, in Brush brush, out vec2 moved",
    MOVE,
    sampling
  )
  local spread = ctx:kernel("in vec2 flow[][] zero, out f32 outflow", SPREAD)
  local relax = ctx:kernel("in f32 p[][] clamp, in f32 outflow, out f32 better", RELAX)
  local project = ctx:kernel("in f32 p[][] clamp, in vec2 moved, out vec2 flow", PROJECT)
  local carry = ctx:kernel(
    "in vec2 flow[][] clamp, in vec3 ink[][] clamp, in Brush brush, out vec3 carried, out u32 rgba",
    CARRY,
    sampling
  )

  local pixels, cells =
    { options.height, options.width }, { options.height / CELL, options.width / CELL }
  local flow, moved = ctx:zeros("vec2", cells), ctx:zeros("vec2", cells)
  -- Each step starts from the pressure of the last, which is nearly right.
  local pressure, spare = ctx:zeros("f32", cells), ctx:zeros("f32", cells)
  local ink, brush = ctx:zeros("vec3", pixels), ctx:zeros("Brush", 1)

  local step, picture = ctx:record(function()
    move(flow, findCurl:launch(cells, flow), brush, moved)
    local outflow = spread:launch(cells, moved)
    for _ = 1, options.rounds, 2 do
      relax(pressure, outflow, spare)
      relax(spare, outflow, pressure)
    end
    project(pressure, moved, flow)
    local carried, rgba = carry:launch(pixels, flow, ink, brush)
    ink:write(carried)
    return rgba
  end)
  return { step = step, brush = brush, flow = flow, moved = moved, ink = ink, picture = picture }
end

return fluid
