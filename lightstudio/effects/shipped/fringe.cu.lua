function fringe(inputs, outputs)
  local height, width = table.unpack(inputs.Image.shape)
  outputs.Fringe = cuda.image(width, height, cuda.float4)
  return cuda.kernel({
    args = {
      cuda.int(width), cuda.int(height), cuda.float(inputs.amount),
      cuda.array(inputs.Image), cuda.SurfaceObject(outputs.Fringe),
    },
  })
end
