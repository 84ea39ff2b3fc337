// The C ABI that the CPU and the CUDA library both export. The build generates its Python side,
// lightstudio.native.abi, with tools/generate_abi.py, which reads only plain enums and structs.
// The caller owns every buffer. Pointers address the memory of the library's own device.
#pragma once
#include <stdint.h>

#define LS_API __attribute__((visibility("default")))

enum {
  LS_MAX_POINTS = 1 << 20, // also the length of the blue-noise ranking
  LS_MAX_STARS = 1024,
  LS_MAX_LEVELS = 13,
  LS_MAX_LAMPS = 8,
  LS_MAX_PULSES = 48,
  LS_VISIBILITY_VIEWS = 3,
  LS_WAVES = 9,
  LS_ROUTE_STOPS = 4,
  LS_PAD = 8,    // cells around each pyramid level, so that no stamp is clipped
  LS_BLOCK = 16, // side of the squares of map cells that are summed for the host
  LS_ERAS = 4,   // ranges of the priority order, each with its own density map
  LS_ROUTE_PLANES = 3 * LS_ROUTE_STOPS + 1,
  LS_LIGHT_CHANNELS = 3,
  LS_PHOTO_CHANNELS = 4, // of a raster too
  LS_BIN_SIDE = 32,      // in pixels, of the squares that Gaussians are binned by
  LS_MAX_SIDE = 8192,    // of an image
  LS_MAP_SIDE = 1024,    // the longer side of the tracer's maps
  LS_TEXTURE_PAD = 2,    // texels around a texture, so that a cubic filter needs no bounds
};

// The value of 1 in each fixed-point quantity.
enum {
  LS_UNIT_POWER = 1 << 14,   // a white point of average weight
  LS_STAMP_SUM = 1 << 16,    // the sum of a stamp's weights
  LS_WEIGHT_STEPS = 1 << 16, // a blending weight in ls_importance
  LS_ERROR_STEPS = 1 << 22,  // a squared error in ls_importance
  LS_FULL_OPACITY = 1 << 16, // of a title
};

typedef enum { LS_OK, LS_FAILED } ls_status;
typedef enum { LS_PORTABLE, LS_AVX2, LS_AVX512 } ls_vectors;

// How a layer is stored in its pyramid. A raster is a capture, artwork or ink, at level 0 alone:
// see shared/composite/raster.h. A mask has one channel.
typedef enum { LS_STYLE_LIGHT, LS_STYLE_PHOTO, LS_STYLE_RASTER, LS_STYLE_MASK } ls_style;

// The first three are bytes, and the next three are 16-bit words. The last is ls_linear_plane.
typedef enum {
  LS_PACK_RGB,
  LS_PACK_YUV420,
  LS_PACK_RGBA,
  LS_PACK_RGB16,
  LS_PACK_YUV420P10,
  LS_PACK_RGBA16,
  LS_PACK_LINEAR
} ls_packing;

// A cloud is one array of `count` floats for each of these. Colours are linear.
typedef enum {
  LS_X,
  LS_Y,
  LS_Z,
  LS_NX,
  LS_NY,
  LS_NZ,
  LS_RED,
  LS_GREEN,
  LS_BLUE,
  LS_U,
  LS_V,
  LS_WEIGHT,
  LS_EMPHASIS,
  LS_RANK,
  LS_PLANES
} ls_plane;

// So are Gaussians, with the values of a PLY file. Harmonics go by coefficient, then by channel.
typedef enum {
  LS_CENTRE,
  LS_SCALE = LS_CENTRE + 3,
  LS_ROTATION = LS_SCALE + 3,
  LS_OPACITY = LS_ROTATION + 4,
  LS_HARMONICS
} ls_gaussian_plane;

// The tracer works on one 16-bit array of `width` by `height` cells for each of these.
typedef enum {
  LS_MAP_RED, // sRGB, as are the next two
  LS_MAP_GREEN,
  LS_MAP_BLUE,
  LS_MAP_LUMA,
  LS_MAP_COVER,
  LS_MAP_COVER_PEAK,
  LS_MAP_NEAR,
  LS_MAP_EDGE,
  LS_MAP_BACKDROP,
  LS_MAP_SPARE,
  LS_MAP_BLURRING,
  LS_MAP_DENSITY,
  LS_MAPS = LS_MAP_DENSITY + LS_ERAS
} ls_map;

// Its coarse maps have a cell for each square of LS_COARSE cells, and more planes: see
// trace/maps.h.
enum { LS_COARSE = 4, LS_COARSE_MAPS = 33, LS_SURVEY_FLOATS = 1 << 15 };

// What becomes of a picture's colours in its points.
typedef enum { LS_FLAT_COLOURS, LS_OWN_COLOURS, LS_AS_LIGHT, LS_AS_INK } ls_grade;

typedef struct {
  float* planes;
  int32_t count;
} ls_cloud;

// ---- Tracing

typedef struct {
  const uint8_t* rgb;    // sRGB
  const uint8_t* mask;   // the picture's size, or null
  const uint16_t* depth; // larger is nearer, or null
  const float* decode;   // 256 sRGB levels in linear light
  const float* linear;   // null, or for over 8 bits its linear light, in the cells of picture.h
  int32_t width, height, depth_width, depth_height;
} ls_picture;

typedef struct {
  uint16_t* cells;
  int32_t width, height;
} ls_maps;

// Where a picture lies in space. It is 2 high at z = 0, and is seen from `eye` on the z axis.
typedef struct {
  float eye, aspect;
  float farthest, span; // 1 / the distance from the eye is farthest + span * nearness
} ls_relief;

// What ls_survey finds out about a picture.
typedef struct {
  ls_maps maps, coarse;
  float* totals; // LS_SURVEY_FLOATS of them: see trace/totals.h
} ls_findings;

typedef struct {
  ls_picture picture;
  ls_findings findings; // out
  uint32_t* blocks;     // out, per block: cover, salience, nearness at its most salient cell
  // Out. First from 0 for a scene to 1 for a subject that stands alone, and then the share of the
  // picture that is its subject.
  float* summary;
  int32_t finds_backdrop; // or else all of the picture counts as its subject
  int32_t is_flat;        // only its mask is surveyed, which is enough for LS_FLAT_COLOURS
} ls_survey_args;

typedef struct {
  ls_picture picture;
  ls_findings findings;
  uint8_t* mask; // out, of the picture's size: its own mask, less its backdrop
} ls_cut_out_args;

typedef struct {
  ls_findings findings;
  float subject; // its nearness, 0 to 1
  int32_t grade;
  int32_t has_depth;
} ls_grading;

typedef struct {
  ls_grading grading;
  uint32_t* blocks; // out, per block: the mass of each era, then the peak of each
  int32_t even;
} ls_weigh_args;

typedef struct {
  int32_t x, y;  // its corner, in map cells
  int32_t ranks; // no later rank can be chosen in this tile
} ls_tile;

// Copies of the ranking, laid side by side over the maps.
typedef struct {
  const uint16_t* ranking; // x, y pairs
  const int32_t* tiles;    // an ls_tile each. CuPy has little support for structured types
  int32_t tile_count, tile_side;
  float era_end[LS_ERAS];  // in points of the whole picture
  float era_rate[LS_ERAS]; // ranks used per point of the whole picture, per unit of density
} ls_tiling;

typedef struct {
  ls_picture picture;
  ls_maps maps;
  ls_tiling tiling;
  uint64_t* keys;  // out, in any order
  uint32_t* found; // zero on entry; out: how many there are, which may exceed the capacity
  int32_t capacity, most_ranks;
  float horizon; // keep the points whose priority is below this
} ls_sample_args;

typedef struct {
  uint64_t* keys;
  uint64_t* spare;
  int32_t count;
} ls_sort_args;

typedef struct {
  ls_picture picture;
  ls_grading grading;
  ls_tiling tiling;
  const uint64_t* keys;
  ls_cloud cloud; // out
  ls_relief relief;
} ls_place_args;

typedef struct {
  ls_cloud source, arranged;
  uint64_t* keys;  // scratch, one per point
  uint64_t* spare; // likewise
} ls_arrange_args;

// Turns colours into optical densities, as shares of LS_INK_STOPS. Other planes are copied.
enum { LS_INK_STOPS = 4 };

typedef struct {
  ls_cloud source, pigment;
} ls_pigment_args;

// ---- Transitions

// One wave of a flow. Its push is across its direction of travel, so the flow has no divergence.
typedef struct {
  float turns[3]; // per unit of length
  float push[3];
  float phase;
} ls_wave;

typedef struct {
  ls_cloud cloud;
  float eye;
  float* places;   // scratch, two planes
  uint64_t* keys;  // scratch, one per point
  float* partners; // out, three planes: where each point's partner in the other cloud is
} ls_match_side;

typedef struct {
  ls_match_side side[2];
  uint64_t* spare; // scratch, one per point of the larger cloud
} ls_match_args;

typedef struct {
  ls_cloud cloud;
  const float* partners; // in a morph, or else null
  float* routes;         // out: three planes per stop, then one of smooth noise
  ls_wave waves[LS_WAVES];
  float eye, depth; // how much z affects a route; more would tear a surface at its depth edges
  float wind[4];    // right, down, away and outwards
  float zoom;       // from the picture's lengths to the flow's
} ls_route_args;

// ---- Points

typedef struct {
  int32_t width, height; // without the padding
  int32_t stride;
  int32_t origin; // index of cell (0, 0)
} ls_level;

typedef struct {
  ls_level level[LS_MAX_LEVELS];
  int32_t levels; // the last one stays empty
  int32_t cells;
} ls_pyramid;

typedef struct {
  float position[3], right[3], down[3], forward[3];
  float centre[2], focal; // pixels
  float focus;            // distance
  float aperture;         // blur radius at infinity, in pixels
  float near, fading;     // nothing nearer shows, and points fade in at this rate per unit
} ls_camera;

typedef struct {
  float position[3], colour[3];
} ls_lamp;

// The fields are redundant, because a branch or a division would stop the CPU's loops vectorising.
typedef struct {
  float period, frequency; // 0 outside a loop
  float open;              // 1 outside a loop, and 0 in one
} ls_loop;

// A note or a level of the music, which affects a share of the points around a position.
typedef struct {
  float u, v;
  float across, down; // radii per unit of u and of v; 0 covers the whole picture
  float share;
  uint32_t salt; // chooses that share
  float glow[3]; // light of its own colour
  float gain;    // boosts the points' own colour
  float swell, scatter;
} ls_pulse;

// Points on their way out of a shot. Those that arrive do the same backwards.
typedef struct {
  ls_camera other; // which sees the partners in a morph
  float away;      // 0 at rest, 1 gone
  float front[5];  // weights of x, y, traced z, distance from the centre and 1 in a point's delay
  float depth[4];  // weights of a point's own x, y, z and 1 in that traced z
  float spread;    // the share of the time that the front takes to pass
  float ragged;    // the share of a delay that is noise
  float reach;     // scales the routes
  float glow;
  float ember[3], own_ember; // the colour that glow adds, and how much of the point's own it adds
  float forwards;            // 1 for the shot that leaves, and -1 for the one that arrives
  float lead; // how far `away` starts below 0, so that artwork turns into points before they leave
  uint32_t seed;
} ls_flight;

// The space that points fly in: the frame, or a smaller one for a small layer.
typedef struct {
  float centre[2]; // pixels
  float unit;      // half of its shorter side
} ls_screen;

typedef struct {
  ls_cloud cloud;
  const float* routes;   // null outside a transition
  const float* partners; // in a morph, or else null
} ls_point_buffers;

// The visibility of each of a capture's points, by rank, in the surveyed views nearest the camera.
typedef struct {
  const uint8_t* visibility[LS_VISIBILITY_VIEWS]; // null for a picture
  float share[LS_VISIBILITY_VIEWS];
} ls_view_visibility;

// Both buffers hold a plane of cells for each of red, green, blue and, for photo, coverage.
// The exact sums are stored only when a shutter's next draw has to add to them.
typedef struct {
  ls_pyramid pyramid;
  int32_t style;
  int32_t side_stream; // a GPU may overlap this with later calls, up to the next ls_collapse
  int32_t accumulate;  // add to `sums`, or for a raster to `light`
  uint64_t* sums;      // out, where `light` is null
  float* light;        // out
} ls_target;

// Each field is copied from the score's look key of the same name, for the web player too.
typedef struct {
  float sparkle, twinkle, dust, visible;
} ls_look;

// For its left, top, right and bottom: 1 / the share of a picture over which its light fades out.
typedef struct {
  float faint[4], strong[4]; // for its backdrop, and for its subject. All are 0 if it has no border
} ls_feather;

// What a photo's warp sees through each corner of a grid of square blocks of pixels.
enum { LS_PROBE_WORDS = 2 };

typedef struct {
  uint32_t* probes; // see shared/photo/probes.h
  int32_t columns, rows;
  int32_t shift; // a block's side is 2 to this power, which is at least 1
  ls_relief relief;
} ls_probes;

// The outline of a photo on the frame, which stays steady while what is inside it moves.
typedef struct {
  float sides[12]; // for each, the weights of x, y and 1 in a pixel's distance inside it
} ls_border;

typedef struct {
  ls_target target;
  ls_point_buffers body, stars;
  ls_camera camera;
  ls_screen screen;
  uint32_t seed;
  float time, eye;
  float relief; // 1 for a picture, whose points are evenly spread as seen from `eye`, or else 0
  ls_loop loop;
  float share;    // of the frame's exposure, which a shutter splits among several draws
  float variance; // px². Light: of a point in focus. Photo: of a point of unit area
  ls_look look;
  float star_power, occlusion, drift, turbulence;
  float dark_stars; // 1 for a clip, whose stars go out where its points give no light
  ls_feather feather;
  int32_t round_end; // above 0, only the LS_MAX_STARS points before this index are drawn, as discs
  float settle;      // how far a warp, or artwork in a flight with a lead, replaces points at rest
  ls_probes probes;  // of that warp, or null
  ls_border border;  // likewise
  float culling;     // how far the points that the warp would not show are dropped
  float depth_unit;  // above 0, colour is replaced by depth / (depth + depth_unit)
  float ambient[3];
  int32_t lamp_count, pulse_count;
  ls_view_visibility view_visibility;
  ls_flight flight;
  ls_wave waves[LS_WAVES]; // of the turbulence
  ls_lamp lamps[LS_MAX_LAMPS];
  ls_pulse pulses[LS_MAX_PULSES];
} ls_draw_args;

// ---- Gaussians
//
// ls_project, ls_bin and ls_blend draw an image, and ls_importance can take the place of ls_blend.
// Each reads its inputs without changing them, and keeps nothing from one call to the next.

typedef struct {
  const float* planes; // see ls_gaussian_plane
  int32_t count, degree, antialiased;
} ls_gaussians;

// A point p is at (x, y, z) = R (p - position) in camera space, where R has the rows right, down
// and forward. It is seen at (cx + fx x / z, cy + fy y / z), and pixel centres lie at halves.
typedef struct {
  float position[3], right[3], down[3], forward[3];
  float fx, fy, cx, cy;
  int32_t width, height; // up to LS_MAX_SIDE
  float near;            // above 0; a Gaussian whose centre is no farther is culled
} ls_pinhole;

// A Gaussian on the image. shared/gaussians/ellipse.h turns its "height" at a pixel into alpha.
typedef struct {
  float x, y, slope;  // the highest point of each row is at x + slope * (row - y)
  float across, down; // the fall in height per px², along a row and from row to row
  float peak;
} ls_ellipse;

typedef struct {
  ls_ellipse ellipse;
  uint32_t low, high; // the colour, as three fixed-point numbers of 21 bits
} ls_packed_gaussian;

// Each array has `count` items, in the order of the Gaussians. Structs are given as words.
typedef struct {
  uint32_t* gaussians; // ls_packed_gaussian, aligned to 32 bytes; a culled one is not written
  uint32_t* boxes;  // bytes, from the lowest: the left, right, top and bottom bins that it touches
  uint32_t* depths; // a float's bits. A culled Gaussian has all bits set, and the box 0x00ff00ff
  int32_t count;
} ls_projection;

// The Gaussians that may touch one bin, from front to back, with ties in the order of their
// indices.
typedef struct {
  uint32_t start, count; // in the entries; neighbouring bins may share a range
  int32_t column, row;
} ls_bin_list;

typedef struct {
  uint32_t* lists;   // an ls_bin_list for each square of LS_BIN_SIDE pixels, in any order
  uint32_t* entries; // indices of Gaussians
  uint32_t capacity; // of the entries: at least 2 for each Gaussian, and blending is faster with 8
  int32_t width, height; // the camera's
} ls_bins;

typedef struct {
  ls_gaussians gaussians;
  ls_pinhole camera;
  ls_projection projection; // out
  int32_t exhaustive;       // every box covers the whole image, which tests compare against
} ls_project_args;

typedef struct {
  ls_projection projection;
  ls_bins bins; // out
} ls_bin_args;

typedef struct {
  ls_projection projection;
  ls_bins bins;
  float* image;       // out, four planes: premultiplied red, green and blue, and transmittance
  int32_t exhaustive; // every pixel visits its bin's whole list, which tests compare against
} ls_blend_args;

typedef struct {
  ls_projection projection;
  ls_bins bins;
  // Added to, in two planes: each Gaussian's blending weights over all pixels, and the squared
  // error that leaving it out would cause.
  uint64_t* sums;
} ls_importance_args;

// ---- Trial views
//
// Thousands of small views of a capture's proxy, from which its default camera is chosen.

enum {
  LS_TRIAL_BATCH = 32, // the number of ellipsoids is a multiple of this
  // Position, right, down, forward, the focal length in pixels, and the distance for BLOCKED.
  LS_TRIAL_CAMERA_FLOATS = 14,
};

// What is measured of each view. All but the last run from 0 to 1.
typedef enum {
  LS_TRIAL_COVERED,  // of the pixels
  LS_TRIAL_BLOCKED,  // of the pixels, by something within the camera's own distance
  LS_TRIAL_SHARP,    // how small the Gaussians are on the image, above all in its middle
  LS_TRIAL_FINE,     // how small they are in the world, above all at the image's foot
  LS_TRIAL_CLEAR,    // of large Gaussians between the lens and the detail
  LS_TRIAL_DETAIL,   // of all Gaussians, those that show at a fair size near the middle
  LS_TRIAL_UNHIDDEN, // of the Gaussians within the frame
  LS_TRIAL_RESOLVED, // of those that show, the ones that are not too small to make out
  LS_TRIAL_DEPTH,    // their harmonic mean
  LS_TRIAL_MEASURES
} ls_trial_measure;

typedef struct {
  // The ellipsoids, in 13 planes: the centre, three semi-axes as vectors, and a Gaussian's size.
  const float* planes;
  const float* samples; // Gaussians picked evenly, in 4 planes: the centre and the size
  const float* cameras;
  // Scratch for each pixel of each view: the bits of the nearest ellipsoid's depth in the high
  // half, and its index in the low.
  uint64_t* nearest;
  float* measures; // out, a plane for each ls_trial_measure
  uint8_t* shown;  // out, for each view: whether each sample shows
  int32_t count, sample_count, views, width, height;
  float near;
  float coarse;   // the size at which a Gaussian counts as half fine
  float resolved; // the angle, in radians, at which it counts as half sharp and half resolved
} ls_trial_args;

// ---- Training
//
// A step is ls_project, ls_bin and ls_blend, and then ls_loss, ls_blend_backward and ls_update.
// shared/train/sums.h has the bit budget of the sums that pass between the last two.

enum {
  LS_TRAINING_SIDE = 3072, // the longest side of a photo
  LS_TRAINING_BATCH = 32,  // the number of Gaussians is a multiple of this
  LS_SUM_WORDS = 12,       // for each Gaussian
  LS_GRADIENT_STEPS = 1 << 16,
  LS_LOSS_STEPS = 1 << 18, // of a level, or a squared error, in the loss's totals
  LS_EXPOSURE_STEPS = 1 << 20,
  LS_MOMENTUM_STEPS = 10, // over which Adam averages, as is the next
  LS_VARIANCE_STEPS = 1000,
  LS_OPAQUE = 254,  // a photo's alpha
  LS_IGNORED = 255, // in place of alpha, for a pixel that says nothing about the scene
};

// The trainer's state is an array of `count` floats for each of these.
typedef enum {
  LS_STATE_GAUSSIANS,                    // as ls_gaussian_plane, at degree 3
  LS_STATE_MOMENTUM = LS_HARMONICS + 48, // Adam's, of the planes up to the first harmonic
  LS_STATE_VARIANCE = LS_STATE_MOMENTUM + LS_HARMONICS + 3,
  LS_STATE_SCORE = LS_STATE_VARIANCE + LS_HARMONICS + 3, // for splitting, since the last ls_densify
  LS_STATE_VIEWS,                                        // that the score is summed over
  LS_STATE_PLANES
} ls_state_plane;

typedef struct {
  uint32_t* texels; // premultiplied sRGB with red in the low byte, and then alpha
  int32_t width, height;
} ls_photo;

// Both lenses are fx, fy, cx and cy, in their own photo's pixels.
typedef struct {
  ls_photo source, target;
  float source_lens[4], target_lens[4];
  float radial[6], tangential[2]; // of the source, as OpenCV has them
} ls_undistort_args;

typedef struct {
  ls_photo source, target; // the target's sides are the source's over `factor`, rounded down
  int32_t factor;
} ls_reduce_args;

// Each photo's colours are scaled by 1 plus its gain, less the mean of all photos' gains.
typedef struct {
  int64_t* gains; // three for each photo, and then their three totals
  int32_t photo, photos;
  float rate;  // how far this step moves the photo's gains to those that match the image
  float decay; // how strongly they are pulled to the mean
} ls_exposures;

// The loss is a sum over pixels, and a mean over channels, of L1 and of 1 - SSIM.
typedef struct {
  const float* image; // as ls_blend leaves it
  ls_photo photo;
  float background[3]; // behind both
  float ssim_share;
  ls_exposures exposures;
  float* gradient; // out, three planes: by the image's red, green and blue
  int64_t* totals; // see ls_loss_total
} ls_loss_args;

// The first two are scratch for three channels each, and zero. The last is added to.
typedef enum {
  LS_TOTAL_SHORTFALL,
  LS_TOTAL_PHOTO = 3,
  LS_TOTAL_SQUARED_ERROR = 6,
  LS_LOSS_TOTALS
} ls_loss_total;

typedef struct {
  ls_projection projection;
  ls_bins bins;
  const float* image;
  const float* gradient; // as ls_loss leaves it
  float background[3];
  uint64_t* sums; // added to
} ls_blend_backward_args;

// Takes the sums back through the projection, makes a step of Adam, and zeroes the sums.
typedef struct {
  ls_project_args project; // as it was run, on the planes of `state`, and not antialiased
  uint64_t* sums;
  float* state;
  float* gradient; // null, or planes like the Gaussians', which are filled in place of the step
  // The position's rate is a share of the Gaussian's distance from the camera.
  float position_rate, scale_rate, rotation_rate, opacity_rate, colour_rate, harmonics_rate;
  float opacity_cost; // times its opacity, is added to the loss for each Gaussian in view
} ls_update_args;

// Drops faint Gaussians, splits the highest scores up to the new count, and sorts by place.
typedef struct {
  const float* state;
  float* new_state;
  int32_t count, new_count; // which is from one to two times the count
  uint64_t* keys;           // scratch, three times the new count
  float centre[3], radius;  // of the part of the scene that is sorted finely
  uint32_t seed;
} ls_densify_args;

// ---- Gaussians in a film
//
// Each of these is a plain stage with the film's features fused in. A pass of their own would take
// every Gaussian or pixel through main memory once more.

// The coordinates that a picture would have, laid over a capture's subject.
typedef struct {
  float centre[3], right[3], up[3], back[3];
  float unit;
} ls_subject_frame;

typedef struct {
  ls_project_args project;
  float size;            // scales every Gaussian
  float focus, aperture; // as in ls_camera, with the focus in the capture's units
  float per_crowding;    // 1 over the depth within which large Gaussians fade out, or 0 for none
  ls_subject_frame subject_frame;
  ls_draw_args draw; // lamps, motion, pulses, the visible share and flight, in the subject frame
} ls_film_project_args;

// What a raster is blended over.
typedef struct {
  float srgb[3]; // from 0 to 1
  int32_t transparent;
} ls_backdrop;

typedef struct {
  ls_projection projection;
  ls_bins bins;
  ls_target target;        // out: level 0 of its `light`, which is of the bins' size
  float share;             // of the frame's exposure
  float gain[3], vignette; // on the stored colours, before they meet the background
  ls_backdrop backdrop;
  int32_t exhaustive; // as in ls_blend_args
} ls_film_blend_args;

// ---- Artwork

typedef struct {
  const uint32_t* texels; // premultiplied sRGB, red in the low byte
  int32_t width, height;
  float to_texels[9];      // a homography from pixels, in rows. The last row gives 1 / depth
  int32_t aligned;         // each pixel is one texel
  float to_flow[3];        // a texel's place in the flow: its scale, then x and y of the corner
  ls_wave waves[LS_WAVES]; // of the routes
  ls_flight flight;
  ls_screen screen;
  float opacity, share, depth_unit; // the last two are as in ls_draw_args
  ls_backdrop backdrop;
  ls_target target; // out: a raster
} ls_artwork_args;

// ---- Photos
//
// A photo is drawn by warping its own pixels through a layered depth image.

// A texel has 16 bits each of red, green, blue and alpha. A colour is the square root of its light
// over `peak`, times alpha. Rows and columns are padded by LS_TEXTURE_PAD.
typedef struct {
  uint64_t* texels;
  int32_t width, height;
  float peak;
} ls_texture;

typedef struct {
  ls_picture picture; // some of its rows, in which `linear` has every pixel
  ls_texture target;  // out: rows of any width, from `top` on
  int32_t top;
} ls_resample_rows_args;

typedef struct {
  ls_texture source, target; // of one width
} ls_resample_columns_args;

// The front is what a picture shows. Behind its depth edges, the back continues the background, and
// the middle continues whatever lies between the two.
typedef struct {
  uint64_t* cells;         // see shared/photo/layers.h
  ls_texture back, middle; // with a texel for each cell
} ls_depth_layers;

typedef struct {
  ls_maps maps;           // as ls_survey leaves them. The density maps are used as scratch
  uint32_t* sources;      // scratch, three planes
  uint64_t* colours;      // scratch, two planes
  ls_depth_layers layers; // out
} ls_inpaint_args;

// ls_probe fills the probes, and ls_warp then draws level 0 of a photo.
typedef struct {
  ls_depth_layers layers;
  ls_texture texture;
  ls_draw_args draw; // all but the points. Its waves are those of the routes
  float density;     // what the points add to a pixel's coverage, which the warp matches
  float flow_zoom;   // as in ls_route_args
  float fill;        // how far the hidden background stays while points replace the rest
  int32_t mirrors;   // beyond the picture's sides, where there is otherwise nothing
  float* defocus;    // scratch for depth of field: LS_DEFOCUS_WORDS for each cell, or null
} ls_warp_args;

enum { LS_DEFOCUS_WORDS = 6 };

// ---- Footage
//
// A clip's points are placed once. For each frame, ls_decode gives its colours, ls_map_frame and
// ls_survey_frame find its subject, ls_grade_frame lights it, and ls_shade gives that to the
// points.

// Each output is the weighted sum of `taps` inputs in a row.
typedef struct {
  const int32_t* first;
  const float* weights; // a plane for each tap
  int32_t taps;
} ls_filter;

// A plane of a frame as it is stored, and how to bring it to another size.
typedef struct {
  const void* samples; // null if the frame has no such plane
  int32_t width, height;
  int32_t is_deep;    // they are 16-bit words, and not bytes
  float zero, scale;  // a sample stands for (sample - zero) * scale
  const float* table; // in place of that, a value for every sample
  ls_filter across, down;
  float* rows; // scratch: its own width, by the target's height
} ls_frame_plane;

enum { LS_CURVE_STEPS = 1024 };

typedef struct {
  ls_frame_plane plane[4]; // the last is alpha
  int32_t shift[2];        // a chroma sample covers 2 to these powers of pixels
  float to_rgb[9];         // by rows, as is the next
  float gamut[9];          // from its linear light to sRGB's primaries
  const float* curve;      // to that light, with LS_CURVE_STEPS + 1 values. Null if it is sRGB
  float shoulder;          // below 1, light above this rolls off towards white
  const uint16_t* cover;   // multiplies its alpha, or is null
  int32_t width, height;   // of that, and of the target
  uint16_t* colours;       // out: planes of sRGB and then of alpha. With null, the texture is made
  ls_texture texture;
} ls_decode_args;

// For a mask or a depth map.
typedef struct {
  ls_frame_plane plane;
  uint16_t* map; // out
  int32_t width, height;
  int32_t multiplies; // the map's own values, in place of replacing them
} ls_decode_map_args;

enum {
  LS_NOISE_FRAMES = 5,        // over which noise is averaged
  LS_BACKDROP_FRAMES = 7,     // and the backdrop
  LS_PATCH_FLOATS = 10 << 10, // see footage/patches.h
  LS_CELL_PLANES = 15,        // see footage/grade.h
};

// The maps' sides are multiples of LS_COARSE.
typedef struct {
  ls_findings findings;
  float* patches;
} ls_frame_maps;

// A list of frames starts with the frame itself, goes on with its neighbours, and may end in nulls.
typedef struct {
  const uint16_t* colours[LS_NOISE_FRAMES]; // from ls_decode
  float noise;                              // in those, as a deviation
  const uint16_t* cover;                    // a map that multiplies its alpha, or null
  const uint16_t* depth;                    // likewise, of its nearness
  ls_frame_maps frame;                      // out
  int32_t finds_backdrop;
} ls_map_frame_args;

// It completes the first frame's findings, once, and leaves what other frames read of them.
typedef struct {
  ls_frame_maps frames[LS_BACKDROP_FRAMES];
  float shares[LS_BACKDROP_FRAMES]; // how much each counts
  uint32_t*
      blocks; // as in ls_survey_args, with the summary. With null, LS_MAP_BACKDROP is left out
  float* summary;
  int32_t has_depth;
  int32_t drops_backdrop; // from the cover
} ls_survey_frame_args;

typedef struct {
  ls_grading grading;
  float* cells;  // scratch: LS_CELL_PLANES of the coarse maps' size
  float* graded; // out: a colour and an emphasis for each cell of the fine maps
} ls_grade_frame_args;

typedef struct {
  ls_maps maps;
  const float* graded;
  ls_cloud cloud;       // it keeps its places on the picture, and its ranks
  const float* weights; // for a photo, whose points cover by theirs: those where nothing masks them
  ls_relief relief;
  int32_t places; // also sets its positions and normals, from the nearness
} ls_shade_args;

// ---- Compositing

typedef struct {
  float* light; // as ls_splat leaves it; ls_collapse sums it in place, as far as level 1
  float* glow;  // scratch for bloom: the same without level 0, zero when first used
  int32_t style;
  int32_t widest_bloom; // the last level that has any
  int32_t is_collapsed; // already, as ls_warp leaves a photo without points
  float keep[LS_MAX_LEVELS], bloom[LS_MAX_LEVELS];
  float gain;     // from sums to linear light
  float exposure; // a factor
  float tint[3];
  float opacity, vignette;
} ls_layer;

typedef struct {
  ls_pyramid pyramid;
  ls_layer layer[2];
  int32_t count;
} ls_layers;

// Ink is splatted and collapsed as light is. This turns its densities into the first layer's
// raster.
typedef struct {
  ls_layers layers;
  ls_backdrop backdrop;
} ls_absorb_args;

// In the frame's pixels. `left` and `top` are even, and so is `width` unless it is to be packed.
typedef struct {
  int32_t left, top, width, height;
} ls_rect;

typedef struct {
  ls_layers layers;
  int32_t transparent; // the top byte of a pixel holds the photos' alpha, and not 255
  float background[3]; // linear
  uint32_t* pixels;    // out: sRGB, red in the low byte, in rows padded to an even width
  uint8_t* bytes;      // out: the same as ls_pack would leave them, or null
  int32_t packing;
} ls_finish_args;

// A planar image is of floats too, a channel at a time, in rows padded to an even width.
typedef enum { LS_BYTES, LS_HALVES, LS_FLOATS, LS_PLANAR } ls_format;

// Four lanes a pixel.
typedef struct {
  void* rows;
  uint64_t surface; // on a GPU, in place of the rows where it is not 0
  int32_t stride;   // in pixels
  int32_t format;
} ls_image;

// ---- The general compositor
//
// ls_finish takes one layer or two. These stages take any number, one at a time, and give its bits.

// Linear and premultiplied. Surface is what covers, and gets no tone curve. Light has no alpha.
typedef enum {
  LS_SURFACE,
  LS_ALPHA = LS_SURFACE + 3,
  LS_LIGHT,
  LS_COMPOSITE_PLANES = LS_LIGHT + 3
} ls_composite_plane;

// The layers so far, without the background, in a part of the frame.
typedef struct {
  float* planes;
  ls_rect rect;
} ls_composite;

// Where a layer's pyramid lies in the frame. The layer fades out towards the sides of `bounds`.
typedef struct {
  ls_rect rect;
  float bounds[4]; // left, top, right and bottom
  float fading;    // per pixel
} ls_window;

typedef struct {
  float* values;
  int32_t count;
} ls_clear_args;

// Lays a layer over a composite, where the two overlap.
typedef struct {
  ls_pyramid pyramid;
  ls_layer layer;
  ls_window window;
  ls_composite target;
  int32_t replaces;     // the target holds nothing yet, and the window covers it
  const float* partner; // planes like the target's, of the other surface in a transition, or null
  const float* behind;  // likewise, of what a raster is blended over in place of its backdrop
  ls_backdrop backdrop;
  float depth_unit; // above 0, the layer was drawn with it, and its surface becomes its depth
} ls_over_args;

// Adds where a layer shows to level 0 of a mask.
typedef struct {
  ls_pyramid pyramid;
  ls_layer layer;
  float* mask;
} ls_silhouette_args;

typedef struct {
  ls_pyramid pyramid;
  ls_layer mask; // collapsed
  ls_window window;
  ls_composite target;
  float colour[3]; // sRGB, from 0 to 1
  float strength;
  ls_backdrop backdrop;
} ls_shadow_args;

// Between a composite of the whole frame and the one image that effects take.
typedef struct {
  ls_composite composite;
  ls_image image; // floats
  int32_t width;
  int32_t has_surface, has_light; // for ls_split, which shares out what the effects changed
} ls_combine_args;

typedef struct {
  ls_composite composite;
  float background[3]; // linear
  int32_t transparent;
  uint32_t* pixels; // as in ls_finish. With `deep`, null or what effects have made of them
  uint64_t* deep;   // out, or null: the same with 16 bits a channel
  int32_t stride;
} ls_develop_args;

// An EXR's channels. Colour is surface, background and light together.
typedef enum {
  LS_LINEAR_COLOUR,
  LS_LINEAR_ALPHA = LS_LINEAR_COLOUR + 3,
  LS_LINEAR_LIGHT,
  LS_LINEAR_SURFACE_ALPHA = LS_LINEAR_LIGHT + 3,
  LS_LINEAR_DEPTH,
  LS_LINEAR_PLANES
} ls_linear_plane;

typedef struct {
  ls_composite composite; // of the whole frame
  int32_t is_depth;       // it fills the plane of depth, and not the others
  float background[3];
  int32_t transparent;
  uint16_t* halves; // out
  int32_t width;
} ls_pack_linear_args;

// ---- Titles and packing

// It paints each of the three that is not null.
typedef struct {
  uint32_t* pixels; // as ls_finish leaves them
  uint64_t* deep;
  ls_composite composite;
  ls_backdrop backdrop; // for the composite
  const uint8_t* coverage;
  int32_t stride, left, top, width, height; // the rectangle lies within the frame
  uint32_t colour;                          // as a pixel
  int32_t opacity;                          // 0 to LS_FULL_OPACITY
} ls_title_args;

typedef struct {
  const uint32_t* pixels;
  uint8_t* bytes; // out
  int32_t width, height, packing;
} ls_pack_args;

typedef struct {
  ls_pack_args pack;
  ls_rect rect;
} ls_pack_rect_args;

typedef struct {
  const uint64_t* deep;
  uint16_t* words; // out
  int32_t width, height, packing;
} ls_pack_deep_args;

// ---- Effects

// A frame in linear light, premultiplied.
typedef struct {
  ls_image image;   // floats or planes
  ls_layers layers; // where there is no image. They are all light, or none is
  int32_t width, height;
  int32_t has_alpha; // or else it is all 0, and has no plane
} ls_hdr_frame;

typedef enum { LS_NO_EFFECT, LS_TRAIL, LS_STREAK, LS_FRINGE } ls_hdr_effect;

typedef struct {
  ls_image held; // its memory: planes, zero at first
  float decay, fps, amount;
} ls_trail;

// Finds the streaks of a frame's highlights. Each array holds `columns` columns of its height.
typedef struct {
  ls_hdr_frame source;
  float* levels;     // scratch
  float* highlights; // scratch
  float* streaks;    // out: twice over, rightwards and then leftwards
  int32_t columns;   // at most the width
  float radius;      // in rows
  float length;      // in columns
  float threshold;
} ls_streaks_args;

typedef struct {
  const float* streaks; // as ls_streaks leaves them
  int32_t columns;
  float amount, colour[3];
} ls_streak;

typedef struct {
  ls_hdr_frame source; // for a fringe, planes other than the target
  int32_t effect;
  ls_trail trail;
  ls_streak streak;
  float fringe;      // its amount
  int32_t has_alpha; // after the effect
  ls_image target;   // out: floats or planes, in rows padded to an even width
  uint32_t* pixels;  // out, in place of the target: tone mapped, as ls_finish leaves them
  int32_t style, transparent;
  float background[3];
} ls_hdr_pass_args;

typedef struct {
  ls_image source;  // bytes, which may be the pixels
  uint32_t* pixels; // out, as ls_finish leaves them
  int32_t width, height;
  uint32_t seed, frame;
  float amount, chroma;
  float side; // of a clump, in pixels
} ls_grain_args;

typedef struct {
  ls_image source; // with none, the target is cleared
  ls_image target; // bytes or floats, and bytes where the source is
  int32_t width, height;
} ls_convert_args;

// ls_convert into the pixels, ls_pack, and perhaps clearing the source, in one pass.
typedef struct {
  ls_image source; // bytes
  ls_pack_args pack;
  int32_t clears;
} ls_pack_image_args;

// ---- Calls

typedef struct ls_context ls_context;

typedef struct {
  struct CUstream_st* stream; // CUDA
  int32_t ordinal;            // CUDA
  int32_t threads, vectors;   // CPU: the widest that it may use, if it has them
} ls_options;

// Each stage is `ls_status ls_NAME(ls_context*, const ARGS*)`. CUDA stages only enqueue work.
#define LS_STAGES(STAGE)                                                                           \
  STAGE(survey, ls_survey_args)                                                                    \
  STAGE(cut_out, ls_cut_out_args)                                                                  \
  STAGE(weigh, ls_weigh_args)                                                                      \
  STAGE(sample, ls_sample_args)                                                                    \
  STAGE(sort, ls_sort_args)                                                                        \
  STAGE(place, ls_place_args)                                                                      \
  STAGE(arrange, ls_arrange_args)                                                                  \
  STAGE(pigment, ls_pigment_args)                                                                  \
  STAGE(match, ls_match_args)                                                                      \
  STAGE(route, ls_route_args)                                                                      \
  STAGE(splat, ls_draw_args)                                                                       \
  STAGE(project, ls_project_args)                                                                  \
  STAGE(bin, ls_bin_args)                                                                          \
  STAGE(blend, ls_blend_args)                                                                      \
  STAGE(trial, ls_trial_args)                                                                      \
  STAGE(importance, ls_importance_args)                                                            \
  STAGE(undistort, ls_undistort_args)                                                              \
  STAGE(reduce, ls_reduce_args)                                                                    \
  STAGE(loss, ls_loss_args)                                                                        \
  STAGE(blend_backward, ls_blend_backward_args)                                                    \
  STAGE(update, ls_update_args)                                                                    \
  STAGE(densify, ls_densify_args)                                                                  \
  STAGE(film_project, ls_film_project_args)                                                        \
  STAGE(film_blend, ls_film_blend_args)                                                            \
  STAGE(artwork, ls_artwork_args)                                                                  \
  STAGE(resample_rows, ls_resample_rows_args)                                                      \
  STAGE(resample_columns, ls_resample_columns_args)                                                \
  STAGE(inpaint, ls_inpaint_args)                                                                  \
  STAGE(probe, ls_warp_args)                                                                       \
  STAGE(warp, ls_warp_args)                                                                        \
  STAGE(decode, ls_decode_args)                                                                    \
  STAGE(decode_map, ls_decode_map_args)                                                            \
  STAGE(map_frame, ls_map_frame_args)                                                              \
  STAGE(survey_frame, ls_survey_frame_args)                                                        \
  STAGE(grade_frame, ls_grade_frame_args)                                                          \
  STAGE(shade, ls_shade_args)                                                                      \
  STAGE(collapse, ls_layers)                                                                       \
  STAGE(absorb, ls_absorb_args)                                                                    \
  STAGE(finish, ls_finish_args)                                                                    \
  STAGE(clear, ls_clear_args)                                                                      \
  STAGE(over, ls_over_args)                                                                        \
  STAGE(silhouette, ls_silhouette_args)                                                            \
  STAGE(shadow, ls_shadow_args)                                                                    \
  STAGE(combine, ls_combine_args)                                                                  \
  STAGE(split, ls_combine_args)                                                                    \
  STAGE(develop, ls_develop_args)                                                                  \
  STAGE(streaks, ls_streaks_args)                                                                  \
  STAGE(hdr_pass, ls_hdr_pass_args)                                                                \
  STAGE(grain, ls_grain_args)                                                                      \
  STAGE(pack_image, ls_pack_image_args)                                                            \
  STAGE(convert, ls_convert_args)                                                                  \
  STAGE(title, ls_title_args)                                                                      \
  STAGE(pack, ls_pack_rect_args)                                                                   \
  STAGE(pack_deep, ls_pack_deep_args)                                                              \
  STAGE(pack_linear, ls_pack_linear_args)

#ifdef __cplusplus
extern "C" {
#endif

LS_API const char* ls_header_hash(void); // SHA-256 of this file, as the library was built
LS_API const char* ls_last_error(void);  // on this thread
LS_API ls_status ls_open(ls_context** context, const ls_options* options);
LS_API const char* ls_code_path(const ls_context* context);
LS_API void ls_close(ls_context* context);

#define LS_DECLARE(name, Args) LS_API ls_status ls_##name(ls_context* context, const Args* args);
LS_STAGES(LS_DECLARE)
#undef LS_DECLARE

#ifdef __cplusplus
}
#endif
