function scanlines(inputs, outputs)
  local height, width = inputs["Image"].shape[1], inputs["Image"].shape[2]
  outputs["Lined"] = cuda.image(width, height, cuda.uchar4)
  return cuda.kernel({
    args = {
      cuda.int(width), cuda.int(height), cuda.float(inputs["depth"]), cuda.float(inputs["time"]),
      cuda.TextureObject(inputs["Image"]), cuda.SurfaceObject(outputs["Lined"]),
    },
  })
end
