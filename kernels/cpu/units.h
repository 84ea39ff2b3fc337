// Which of the shared stages each file in units/ compiles, so that they build in parallel.
// library.cpp compiles any stage that is not listed here.
#pragma once
#include "context.h"

#define LS_TRACE_UNIT(STAGE)                                                                       \
  STAGE(survey, ls_survey_args)                                                                    \
  STAGE(weigh, ls_weigh_args)                                                                      \
  STAGE(arrange, ls_arrange_args)                                                                  \
  STAGE(match, ls_match_args)

#define LS_PHOTO_UNIT(STAGE)                                                                       \
  STAGE(run_inpaint, ls_inpaint_args)                                                              \
  STAGE(run_resample_rows, ls_resample_rows_args)                                                  \
  STAGE(run_resample_columns, ls_resample_columns_args)                                            \
  STAGE(run_probe, ls_warp_args)                                                                   \
  STAGE(run_warp, ls_warp_args)

#define LS_FOOTAGE_UNIT(STAGE)                                                                     \
  STAGE(run_decode, ls_decode_args)                                                                \
  STAGE(run_decode_map, ls_decode_map_args)                                                        \
  STAGE(run_map_frame, ls_map_frame_args)                                                          \
  STAGE(run_survey_frame, ls_survey_frame_args)                                                    \
  STAGE(run_shade, ls_shade_args)

#define LS_GRADING_UNIT(STAGE) STAGE(run_grade_frame, ls_grade_frame_args)

#define LS_GAUSSIANS_UNIT(STAGE)                                                                   \
  STAGE(run_project, ls_project_args)                                                              \
  STAGE(run_film_project, ls_film_project_args)                                                    \
  STAGE(run_blend, ls_blend_args)                                                                  \
  STAGE(run_film_blend, ls_film_blend_args)                                                        \
  STAGE(run_trial, ls_trial_args)

#define LS_LAYERS_UNIT(STAGE)                                                                      \
  STAGE(run_artwork, ls_artwork_args)                                                              \
  STAGE(run_absorb, ls_absorb_args)                                                                \
  STAGE(run_over, ls_over_args)                                                                    \
  STAGE(run_silhouette, ls_silhouette_args)                                                        \
  STAGE(run_shadow, ls_shadow_args)

#define LS_TRAIN_UNIT(STAGE)                                                                       \
  STAGE(run_undistort, ls_undistort_args)                                                          \
  STAGE(run_reduce, ls_reduce_args)                                                                \
  STAGE(run_loss, ls_loss_args)                                                                    \
  STAGE(run_update, ls_update_args)                                                                \
  STAGE(run_densify, ls_densify_args)

#define LS_UNITS(STAGE)                                                                            \
  LS_TRACE_UNIT(STAGE)                                                                             \
  LS_PHOTO_UNIT(STAGE)                                                                             \
  LS_FOOTAGE_UNIT(STAGE)                                                                           \
  LS_GRADING_UNIT(STAGE)                                                                           \
  LS_GAUSSIANS_UNIT(STAGE)                                                                         \
  LS_LAYERS_UNIT(STAGE)                                                                            \
  LS_TRAIN_UNIT(STAGE)

#define LS_COMPILE_HERE(stage, Args) template void ls::stage(ls_context&, const Args&);
#define LS_COMPILED_ELSEWHERE(stage, Args) extern LS_COMPILE_HERE(stage, Args)
