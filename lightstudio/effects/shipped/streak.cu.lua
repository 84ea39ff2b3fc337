local function sides(inputs)
  local height, width = table.unpack(inputs.Image.shape)
  return width, height, math.min(width, 192)
end

function gather(inputs, outputs)
  local width, height, columns = sides(inputs)
  outputs.Levels = cuda.empty({ columns, height }, cuda.float)
  return cuda.kernel({
    args = {
      cuda.int(width), cuda.int(height), cuda.int(columns),
      cuda.TextureObject(inputs.Image), cuda.array(outputs.Levels),
    },
    grid = { math.ceil(columns / 16), math.ceil(height / 16) },
  })
end

function pick(inputs, outputs)
  local width, height, columns = sides(inputs)
  local radius = math.max(math.min(width, height) / 220, 1)
  outputs.Highlights = cuda.empty({ columns, height }, cuda.float)
  return cuda.kernel({
    args = {
      cuda.int(height), cuda.int(columns), cuda.float(radius), cuda.float(inputs.threshold),
      cuda.array(inputs.Levels), cuda.array(outputs.Highlights),
    },
  })
end

function smear(inputs, outputs)
  local _, height, columns = sides(inputs)
  outputs.Streaks = cuda.empty({ 2 * columns, height }, cuda.float)
  return cuda.kernel({
    args = {
      cuda.int(height), cuda.int(columns), cuda.float(0.06 * columns * inputs.length.value),
      cuda.array(inputs.Highlights), cuda.array(outputs.Streaks),
    },
    block = { 32 },
    grid = { math.ceil(height / 32), 2 },
  })
end

function streak(inputs, outputs)
  local width, height, columns = sides(inputs)
  outputs.Streak = cuda.image(width, height, cuda.float4)
  return cuda.kernel({
    args = {
      cuda.int(width), cuda.int(height), cuda.int(columns),
      cuda.float(inputs.amount), cuda.float3(inputs.color),
      cuda.array(inputs.Streaks), cuda.TextureObject(inputs.Image), cuda.SurfaceObject(outputs.Streak),
    },
  })
end
