#include <sstream>

#include "taper/device/link.h"
#include "taper/sdk/toolset.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::device {
namespace {

using Words = std::vector<std::string>;

/// A line of `adb devices`.
struct Attached {
  std::string serial;
  std::string state;
};

void require_ready(const Attached& device) {
  require(device.state != "unauthorized",
          "{} has not authorised this computer; unlock it and accept the USB debugging prompt", device.serial);
  require(!device.state.starts_with("no permissions"),
          "this user may not open the USB device {}; add a udev rule for it, or join the plugdev group", device.serial);
  require(device.state == "device", "adb says that {} is {}; connect it again", device.serial, device.state);
}

class AdbLink final : public Link {
 public:
  AdbLink(const std::string& serial, const Options& options) : start_{find_on_path("adb")} {
    require(!start_[0].empty(), "adb is not on the PATH; install Debian's package adb, or Android's platform tools");
    if (!options.adb_host.empty()) start_.insert(start_.end(), {"-H", options.adb_host});
    const Attached device = choose(serial);
    require_ready(device);
    start_.insert(start_.end(), {"-s", device.serial});
  }

  void push(const std::string& local, const std::string& remote) const override {
    check_done("push a file", adb({"push", local, remote}));
  }
  void pull(const std::string& remote, const std::string& local) const override {
    check_done("pull a file", adb({"pull", remote, local}));
  }

 private:
  Words carrier(const std::string& command) const override { return with({"shell", "-T", command}); }
  std::string unreachable(const ProcessResult& result) const override {
    return "the device does not answer; connect it again. adb " + result.describe();
  }

  Words with(Words words) const {
    words.insert(words.begin(), start_.begin(), start_.end());
    return words;
  }
  ProcessResult adb(const Words& words) const { return run_process({with(words), sdk::time_limit()}); }

  std::vector<Attached> attached() const {
    const ProcessResult listing = adb({"devices"});
    check_done("list adb's devices", listing);
    std::vector<Attached> devices;
    std::istringstream lines(listing.output);
    for (std::string line; std::getline(lines, line);) {
      const size_t tab = line.find('\t');
      if (tab != std::string::npos) devices.push_back({line.substr(0, tab), line.substr(tab + 1)});
    }
    return devices;
  }

  Attached choose(const std::string& serial) const {
    const std::vector<Attached> devices = attached();
    require(!devices.empty(), "no device is attached; plug one in with USB debugging on, or use `adb connect`");
    Words serials;
    for (const Attached& device : devices) {
      if (device.serial == serial) return device;
      serials.push_back(device.serial);
    }
    require(serial.empty(), "no device has that serial; adb has {}", join(serials));
    require(devices.size() == 1, "several devices are attached ({}); choose one with --device adb:SERIAL",
            join(serials));
    return devices.front();
  }

  Words start_;
};

}  // namespace

std::unique_ptr<Link> adb_link(const std::string& serial, const Options& options) {
  return std::make_unique<AdbLink>(serial, options);
}

}  // namespace taper::device
