#pragma once

#include <vector>

#include "taper/device/trip.h"

namespace taper::device {

/// The vendors' libraries that a method's delegates load on that platform: the files of `options.device_libraries`, or
/// else this machine's own, if they fit. Throws an Error that says where to get them if they are needed and absent.
std::vector<Parcel> libraries_for(const session::MethodInfo& method, const Platform& platform, const Options& options);

}  // namespace taper::device
