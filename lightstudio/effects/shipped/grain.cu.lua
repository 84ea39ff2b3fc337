function grain(inputs, outputs)
  local height, width = table.unpack(inputs.Image.shape)
  local side = inputs.size.value * math.min(width, height) / 640
  outputs.Grain = cuda.image(width, height, cuda.uchar4)
  return cuda.kernel({
    args = {
      cuda.int(width), cuda.int(height), cuda.uint(inputs.seed), cuda.uint(inputs.frame),
      cuda.float(inputs.amount), cuda.float(side), cuda.float(inputs.chroma),
      cuda.TextureObject(inputs.Image), cuda.SurfaceObject(outputs.Grain),
    },
  })
end
