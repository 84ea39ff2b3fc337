function trail(inputs, outputs)
  local height, width = table.unpack(inputs.Image.shape)
  self.memory.Held = cuda.empty({ height, width }, cuda.float4)
  outputs.Trail = cuda.image(width, height, cuda.float4)
  return cuda.kernel({
    args = {
      cuda.int(width), cuda.int(height),
      cuda.float(inputs.decay), cuda.float(inputs.fps), cuda.float(inputs.amount),
      cuda.TextureObject(inputs.Image), cuda.array(self.memory.Held), cuda.SurfaceObject(outputs.Trail),
    },
    block = { 32, 8 },
  })
end
