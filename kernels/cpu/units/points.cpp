// Compiles the stages that route and splat points.
#include "../bounds.h"

#include "../context.h"
#include "../points/route.h"
#include "../points/splatter.h"

void ls_context::each(int count, const ls::Route& route) {
  ls::route_points(pool, simd, count, route);
}

template <int Style> void ls_context::splat(const ls_draw_args& draw) {
  if (!splatter) splatter = std::make_shared<ls::Splatter>(pool, simd);
  splatter->splat<Style>(draw);
}

template void ls_context::splat<LS_STYLE_LIGHT>(const ls_draw_args&);
template void ls_context::splat<LS_STYLE_PHOTO>(const ls_draw_args&);
