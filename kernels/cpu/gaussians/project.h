// ls_project and ls_film_project on the CPU, in batches whose loops vectorise.
#pragma once
#include <algorithm>

#include "../../shared/gaussians/deform.h"
#include "../points/batch.h"
#include "../pool.h"

namespace ls {

constexpr int GAUSSIANS_PER_JOB = 16 * BATCH;

struct alignas(64) ProjectedBatch {
  float ellipse[6][BATCH], colour[3][BATCH];
  uint32_t box[BATCH], depth[BATCH];

  LS_SHARED void put(int i, const BoundedEllipse& bounded) {
    const Ellipse& e = bounded.ellipse;
    const float fields[] = {e.x, e.y, e.slope, e.across, e.down, e.peak};
    LS_UNROLL
    for (int field = 0; field < 6; field++) ellipse[field][i] = fields[field];
    box[i] = bounded.box.bits;
    depth[i] = bounded.depth;
  }

  LS_SHARED Vec3 colour_at(int i) const { return {colour[0][i], colour[1][i], colour[2][i]}; }

  LS_SHARED void put(int i, Vec3 value) {
    colour[0][i] = value.x;
    colour[1][i] = value.y;
    colour[2][i] = value.z;
  }

  LS_SHARED PackedGaussian get(int i) const {
    const auto& e = ellipse;
    return pack_gaussian({e[0][i], e[1][i], e[2][i], e[3][i], e[4][i], e[5][i]}, colour_at(i));
  }
};

template <int Degree> struct ColourBatch {
  int first;

  LS_SHARED void operator()(int i, const ls_project_args* args, ProjectedBatch* batch) const {
    batch->put(i, Gaussian{args->gaussians, first + i}.colour<Degree>(args->camera));
  }
};

template <class Args> struct RigidBatch {
  int first;

  LS_SHARED void operator()(int i, const Args* args, ProjectedBatch* batch) const {
    batch->put(i, project_rigid(*args, {plain_args(*args).gaussians, first + i}));
  }
};

// project_deformed, with a loop over the batch for each part of it.
class DeformedBatch {
public:
  // The batch comes with its colours.
  void project(Simd simd, const ls_film_project_args& args, int first, int count,
               ProjectedBatch& out) {
    const ls_draw_args& draw = args.draw;
    if (count < BATCH) inputs = {}; // the steps take whole batches
    simd.loop_restrict(StoreProxies{first, &out}, count, &args, this);
    if (draw.lamp_count) simd.loop_restrict(StoreNormals{first}, count, &args, this);
    inputs.copy(inputs.routes, draw.body.routes, args.project.gaussians.count, first, count);
    inputs.copy(inputs.partners, draw.body.partners, args.project.gaussians.count, first, count);
    const BatchSteps steps{simd, draw, inputs.buffers(), points};
    steps.apply_in_world();
    simd.loop_restrict(ProjectMoved{first}, count, &args, this);
    steps.apply_on_screen();
    simd.loop_restrict(FollowSplats{first, &out}, count, &args, this);
    simd.loop_restrict(Filter{this}, count, &args.project, &out);
    for (int i = 0; draw.depth_unit != 0.0f && i < count; i++)
      out.put(i, grey(depth_as_colour(seen(i).depth, draw.depth_unit)));
  }

private:
  using Args = ls_film_project_args;

  struct StoreProxies {
    int first;
    const ProjectedBatch* colours;

    LS_SHARED void operator()(int i, const Args* args, DeformedBatch* batch) const {
      store_proxy(*args, {args->project.gaussians, first + i}, colours->colour_at(i),
                  batch->inputs.planes + i, BATCH);
    }
  };

  struct StoreNormals {
    int first;

    LS_SHARED void operator()(int i, const Args* args, DeformedBatch* batch) const {
      store_planes(batch->inputs.planes + LS_NX * BATCH, BATCH, i,
                   proxy_normal(*args, {args->project.gaussians, first + i}));
    }
  };

  struct ProjectMoved {
    int first;

    LS_SHARED void operator()(int i, const Args* args, DeformedBatch* batch) const {
      PointState state = batch->points.get(i);
      batch->put(i, project_moved(*args, {args->project.gaussians, first + i},
                                  {batch->inputs.buffers(), i}, state));
      batch->points.put(i, state);
    }
  };

  struct FollowSplats {
    int first;
    ProjectedBatch* colours;

    LS_SHARED void operator()(int i, const Args* args, DeformedBatch* batch) const {
      DeformedGaussian deformed =
          follow_splat(*args, first + i, batch->seen(i), batch->points.get(i));
      batch->put(i, deformed.seen);
      batch->widenings[i] = deformed.widening, batch->blurs[i] = deformed.blur;
      colours->put(i, deformed.colour);
    }
  };

  struct Filter {
    const DeformedBatch* batch;

    LS_SHARED void operator()(int i, const ls_project_args* args, ProjectedBatch* out) const {
      out->put(i, filter_and_cull(*args, batch->seen(i), batch->widenings[i], batch->blurs[i]));
    }
  };

  LS_SHARED ProjectedGaussian seen(int i) const {
    Vec3 centre = load_planes(centres, BATCH, i);
    return {
        centre.x,    centre.y, centre.z, load_planes(across, BATCH, i), load_planes(down, BATCH, i),
        opacities[i]};
  }

  LS_SHARED void put(int i, const ProjectedGaussian& seen) {
    store_planes(centres, BATCH, i, {seen.x, seen.y, seen.depth});
    store_planes(across, BATCH, i, seen.across);
    store_planes(down, BATCH, i, seen.down);
    opacities[i] = seen.opacity;
  }

  BatchInputs inputs;
  Batch points;
  alignas(64) float centres[3 * BATCH], across[3 * BATCH], down[3 * BATCH], opacities[BATCH];
  float widenings[BATCH], blurs[BATCH];
};

template <int Degree, bool Deformed, class Args>
void project_batch(Simd simd, const Args& args, int first, int count) {
  const ls_project_args& plain = plain_args(args);
  const ls_projection& out = plain.projection;
  ProjectedBatch batch;
  if constexpr (Deformed) {
    simd.loop_restrict(ColourBatch<Degree>{first}, count, &plain, &batch);
    DeformedBatch deformed;
    deformed.project(simd, args, first, count, batch);
  } else {
    simd.loop_restrict(RigidBatch<Args>{first}, count, &args, &batch);
    if (std::count(batch.depth, batch.depth + count, CULLED) < count)
      simd.loop_restrict(ColourBatch<Degree>{first}, count, &plain, &batch);
  }
  std::copy_n(batch.box, count, out.boxes + first);
  std::copy_n(batch.depth, count, out.depths + first);
  PackedGaussian* packed = packed_gaussians(out) + first;
  for (int i = 0; i < count; i++) {
    if (batch.depth[i] != CULLED) packed[i] = batch.get(i);
  }
}

template <int Degree, bool Deformed, class Args>
void project_gaussians(Pool& pool, Simd simd, const Args& args) {
  int count = plain_args(args).gaussians.count;
  pool.run(ceil_div(count, GAUSSIANS_PER_JOB), [&](int job, int) {
    int end = at_most((job + 1) * GAUSSIANS_PER_JOB, count);
    for (int first = job * GAUSSIANS_PER_JOB; first < end; first += BATCH)
      project_batch<Degree, Deformed>(simd, args, first, at_most(end - first, BATCH));
  });
}

} // namespace ls
