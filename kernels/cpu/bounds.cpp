// In a file of its own, so that the compiler cannot see the value where bounds.h uses it.
namespace ls {
extern const float UNSEEN_ZERO = 0.0f;
}
