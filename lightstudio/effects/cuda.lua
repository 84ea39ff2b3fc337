-- The cuda table, after the launch scripts of NVIDIA's Sensor Processing Graphs.
local sandbox, dtypes = ...
local facts, fail, describe, plain = dtypes.facts, dtypes.fail, dtypes.describe, dtypes.plain

local MOST_DIMENSIONS, LONGEST_SIDE, MOST_BYTES = 8, 32768, 2 << 30
local HANDLE = ("\0"):rep(8) -- Python fills in an address

local cuda = { stateful = setmetatable({}, { __metatable = false }) }
facts[cuda.stateful] = { what = "cuda.stateful" }
for name, constant in pairs(dtypes.named) do cuda[name] = constant end

local function count_of(value, what, least, most)
  local count = math.tointeger(type(plain(value)) == "number" and plain(value))
  if count and count >= least and count <= most then return count end
  fail("%s must be a whole number from %d to %d, not %s", what, least, most, describe(plain(value)))
end

local function shape_of(written, dtype, caller, least)
  written = plain(written)
  if type(written) == "number" then written = { written } end
  if type(written) ~= "table" or facts[written] or #written > MOST_DIMENSIONS then
    fail("%s needs a shape of at most %d sides, such as { height, width }", caller, MOST_DIMENSIONS)
  end
  local shape, bytes = {}, dtype.size + 0.0
  for index = 1, #written do
    shape[index] = count_of(written[index], "a side of a shape", least, MOST_BYTES)
    bytes = bytes * shape[index]
  end
  if bytes > MOST_BYTES then fail("%s asks for %.1f GB: the most is 2", caller, bytes / (1 << 30)) end
  return shape, math.tointeger(bytes // dtype.size)
end

-- ---- Resources

local function resource(shape, constant, is_image, is_input, marker)
  if marker ~= nil and marker ~= cuda.stateful then
    fail("only cuda.stateful may follow the dtype, not %s", describe(marker))
  end
  local described = {
    shape = shape, dtype = constant, rank = #shape, isOutput = not is_input, isValid = true,
    bufferType = is_image and "TEXTURE" or "BUFFER",
  }
  facts[described] = {
    what = is_image and "an image" or "a buffer", dtype = facts[constant], is_image = is_image,
    is_input = is_input, stateful = marker ~= nil,
    layout = "[[" .. table.concat(shape, ",") .. "]," .. facts[constant].type_json .. (is_image and ",true]" or ",false]"),
  }
  return described
end

function cuda.image(width, height, dtype, marker)
  local shape = {
    count_of(height, "an image's height", 1, LONGEST_SIDE), count_of(width, "an image's width", 1, LONGEST_SIDE),
  }
  if shape[1] * shape[2] * dtypes.checked(dtype, "cuda.image").size > MOST_BYTES then
    fail("cuda.image asks for over 2 GB: make it smaller")
  end
  return resource(shape, dtype, true, false, marker)
end

function cuda.empty(shape, dtype, marker)
  return resource(shape_of(shape, dtypes.checked(dtype, "cuda.empty"), "cuda.empty", 0), dtype, false, false, marker)
end

-- ---- Arguments

local function bound(how, described)
  local handle, own = dtypes.argument(how, HANDLE)
  own.resource = described
  return handle
end

local function image_binder(how)
  return function(described)
    local own = facts[described]
    if not (own and own.is_image) then
      local fix = own and own.layout and ": pass it with cuda.array" or ""
      fail("cuda.%s takes an image, not %s%s", how, describe(described), fix)
    elseif own.dtype.lanes == 3 or own.dtype.size > 16 then
      fail("no GPU has textures of %s: choose another dtype, or pass it with cuda.array", own.dtype.name)
    elseif own.is_input and how == "SurfaceObject" then
      fail("an input cannot be written: read it with cuda.TextureObject")
    end
    return bound(how, described)
  end
end
cuda.TextureObject, cuda.SurfaceObject = image_binder("TextureObject"), image_binder("SurfaceObject")

-- `data` is repeated `times` times.
local function upload(dtype, data, times, may_be_floats)
  local json = ('["upload",%s,%d,%d,%s]'):format(dtype and dtype.type_json or "null", #data, times, may_be_floats or false)
  local handle, own = dtypes.argument(json, HANDLE)
  own.data = data
  return handle
end

local function natural_dtype(list)
  for _, value in ipairs(list) do
    if math.type(value) == "float" then return cuda.float end
  end
  return type(list[1]) == "boolean" and cuda.bool or cuda.int
end

function cuda.array(source, constant)
  if facts[source] and facts[source].layout then return bound("array", source) end
  local input = dtypes.inputs[source]
  local file = input and input.file
  if file then
    local dtype = dtypes.checked(constant or cuda.uchar, "cuda.array")
    if #file % dtype.size ~= 0 then
      fail("this file's %d bytes are no whole number of %s", #file, dtype.name)
    end
    return upload(nil, file, 1)
  end
  local values, may_be_floats = plain(source), false
  if type(values) == "string" then
    if constant ~= nil then fail("text is always char: leave the dtype out") end
    return upload(nil, values .. "\0", 1)
  elseif input then
    values = type(values) == "table" and values or { values }
    if not constant then
      constant = natural_dtype(values)
      may_be_floats = constant == cuda.int
    end
  elseif type(values) ~= "table" or facts[values] then
    fail("cuda.array takes a resource, an input or a table of numbers, not %s", describe(source))
  end
  local dtype = dtypes.checked(constant, "cuda.array")
  local data, count = dtypes.bytes_of(dtype, values)
  if count % dtype.lanes ~= 0 then fail("%d numbers are no whole number of %s", count, dtype.name) end
  return upload(dtype, data, 1, may_be_floats)
end

local function filled(caller, shape, value, constant)
  local dtype = dtypes.checked(constant, caller)
  local _, times = shape_of(shape, dtype, caller, 0)
  local data, count = dtypes.bytes_of(dtype, { value == nil and fail("%s needs a value", caller) or value })
  if count ~= 1 and count ~= dtype.lanes then
    fail("%s takes one number, or one for each lane of %s", caller, dtype.name)
  end
  return upload(dtype, data:rep(dtype.lanes // count), times)
end

function cuda.full(shape, value, dtype) return filled("cuda.full", shape, value, dtype) end
function cuda.zeros(shape, dtype) return filled("cuda.zeros", shape, 0, dtype) end
function cuda.ones(shape, dtype) return filled("cuda.ones", shape, 1, dtype) end

-- ---- The launch

local FIELDS = { args = true, block = true, grid = true, sharedMemSize = true }
local MOST = { block = { 1024, 1024, 64 }, grid = { 0x7fffffff, 65535, 65535 } }

local function geometry(written, field)
  written = plain(written)
  if written == nil then return "null" end
  if type(written) ~= "table" or #written < 1 or #written > 3 then
    fail("%s must be { x }, { x, y } or { x, y, z }", field)
  end
  local most, what = MOST[field], "each part of " .. field
  local x, y, z = count_of(written[1], what, 1, most[1]), count_of(written[2] or 1, what, 1, most[2]),
    count_of(written[3] or 1, what, 1, most[3])
  if field == "block" and x * y * z > 1024 then fail("a block has at most 1024 threads, not %d", x * y * z) end
  return ("[%d,%d,%d]"):format(x, y, z)
end

function cuda.kernel(fields)
  if type(fields) ~= "table" or type(fields.args) ~= "table" then
    fail("cuda.kernel needs a table with args = { ... }")
  end
  for name in next, fields do
    if not FIELDS[name] then
      fail('cuda.kernel has no field "%s": use args, block, grid or sharedMemSize', tostring(name))
    end
  end
  local args, count = {}, 0
  for _ in next, fields.args do count = count + 1 end
  for index = 1, count do
    local given = fields.args[index]
    args[index] = facts[given]
    if not (args[index] and args[index].bytes) then
      fail("argument %d is %s: wrap it, as with cuda.float or cuda.TextureObject", index,
        given == nil and "nil" or describe(given))
    end
  end
  local launch = { isValid = true }
  facts[launch] = {
    what = "a launch", args = args, block = fields.block ~= nil and geometry(fields.block, "block"),
    grid = geometry(fields.grid, "grid"), shared = count_of(fields.sharedMemSize or 0, "sharedMemSize", 0, 1 << 20),
  }
  return launch
end

-- ---- Work that is cached between frames

-- A function is identified by its code, since each frame makes a new closure.
local function identity(work)
  if type(work) ~= "function" or debug.getinfo(work, "S").what == "C" then return work end
  return sandbox.dump(work)
end

local function snapshot(value)
  value = plain(value)
  if type(value) ~= "table" or facts[value] and not facts[value].layout then return identity(value) end
  local copy = {}
  for key, inner in next, value do copy[key] = snapshot(inner) end
  return copy
end

local function same(a, b)
  if rawequal(a, b) then return math.type(a) == math.type(b) end
  if type(a) ~= "table" or type(b) ~= "table" or facts[a] or facts[b] then return a ~= a and b ~= b end
  for key, inner in next, a do
    if not same(inner, b[key]) then return false end
  end
  for key in next, b do
    if a[key] == nil then return false end
  end
  return true
end

-- A script may change its tables, but not the cached ones.
local function copied(value, copies)
  if type(value) ~= "table" or facts[value] or dtypes.inputs[value] then return value end
  if not copies[value] then
    local copy = {}
    copies[value] = copy
    for key, inner in next, value do copy[key] = copied(inner, copies) end
    debug.setmetatable(copy, debug.getmetatable(value))
  end
  return copies[value]
end

local kept = {}

function cuda.static(work, ...)
  if type(work) ~= "function" and not (facts[work] and facts[work].pack) then
    fail("cuda.static takes a function, not %s", describe(work))
  end
  sandbox.varies = true
  local key, arguments = identity(work), table.pack(...)
  for index = 1, arguments.n do
    -- A file never changes under a script, and may be far too long to compare.
    local input = dtypes.inputs[arguments[index]]
    arguments[index] = input and input.file or snapshot(arguments[index])
  end
  local last = kept[key]
  if not (last and same(last.arguments, arguments)) then
    local line = type(work) == "function" and debug.getinfo(work, "S").linedefined or 0
    last = { arguments = arguments, results = copied(sandbox.apart(math.abs(line), work, ...), {}) }
    kept[key] = last
  end
  return table.unpack(copied(last.results, {}), 1, last.results.n)
end

sandbox.offer("cuda", cuda)
return { resource = resource, geometry = geometry, forget = function() kept = {} end }
