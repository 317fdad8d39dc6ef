"""`--emit-c`, and the runtime for firmware on QEMU's Cortex-M55. `tools/build cortex-m55` builds it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from firmware.board import CORE, LIBRARY, Firmware, raw, section_sizes, symbols, tool
from neutron import networks
from test_neutron_compiler import stand_in  # noqa: F401  (a fixture)
from test_quantize import save_samples
from torch import nn
from torch.export import Dim

from helpers import ROOT, assert_matches, export, taper

SOURCES = Path(__file__).with_name("firmware")
DIGITS = ROOT / "examples/digits.pt2"
INT8 = ("--quantize", "int8")
# The message of the latest failure.
STATIC_BYTES = 264
# A heap, exceptions, RTTI, constructors, the C library's files, and the calls that newlib makes into a system.
HOSTED = re.compile(
    r"alloc(_r)?$|^_?free(_r)?$|sbrk|operator (new|delete)|__cxa_|_Unwind|__gxx_|__aeabi_unwind|typeinfo|_GLOBAL__sub|"
    r"printf|abort|atexit|^_(exit|kill|getpid|open|close|read|write|lseek|fstat|isatty|gettimeofday)(_r)?$"
)


def hosted_symbols(image):
    assert tool("nm", "--undefined-only", image) == ""
    return sorted(filter(HOSTED.search, symbols(image)))


def link_only(roots, image, *more):
    """Links what the named symbols need, and nothing else."""
    keep = [f"-Wl,--require-defined={name}" for name in roots]
    flags = ("-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections,--entry=0", "-o", image)
    tool("gcc", *CORE, *keep, LIBRARY, "-lm", *flags, *more)
    return image


@pytest.fixture(scope="module")
def keywords(tmp_path_factory):
    """A DS-CNN that spots keywords, built and run once."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("keywords")
    module, shape = networks.keyword_ds_cnn()
    networks.with_statistics(module, shape)
    # Seeded weights hardly tell one word from another, and any result would then look right.
    with torch.no_grad():
        head = module[-1][2]
        features = module[:-1](torch.randn(32, *shape[1:])).mean((2, 3))
        head.weight /= (features @ head.weight.T).std(0)[:, None]
        head.bias.copy_(-features.mean(0) @ head.weight.T)
    model = export(folder, module, [torch.randn(shape)])
    samples = save_samples(folder / "samples", [torch.randn(shape) for _ in range(8)])
    firmware = Firmware.of(model, *INT8, "--calibration", samples)
    firmware.run()
    return firmware


def test_keyword_spotting_gives_the_hosts_bits_in_the_promised_ram(keywords):
    program = keywords.program
    assert program.report["fallbacks"] == []
    assert f"an arena of exactly {keywords.arena_bytes} bytes" in program.summary
    results = set()
    for _ in range(3):
        inputs = [torch.randn(1, 1, 49, 10)]
        outputs, stack_bytes = keywords.run(inputs=inputs)
        (found,), (wanted,) = program.run(inputs), program.model.eager(inputs)
        assert outputs == raw([found])
        assert (found - wanted).abs().max() < 0.1
        results.add(outputs[0])
    assert len(results) == 3

    sections = section_sizes(keywords.image)
    assert sections[".arena"] == keywords.arena_bytes < 20 * 1024
    # The example has a line of text of its own.
    assert sections.get(".data", 0) + sections[".bss"] <= STATIC_BYTES + 48
    assert 512 < stack_bytes <= 3 * 1024
    print(f"flash: {sections['.text'] + sections['.rodata']}, arena: {keywords.arena_bytes}, stack: {stack_bytes}")


def test_one_byte_less_is_refused(keywords):
    keywords.assert_one_byte_less_fails()


def test_the_image_has_no_heap_exceptions_or_system_and_only_the_kernels_that_it_uses(keywords):
    assert hosted_symbols(keywords.image) == []
    used = ["average_pool", "convolution", "depthwise", "dequantize", "linear", "quantize", "softmax"]
    assert keywords.program.report["firmware"]["kernels"] == [f"cortex_m::{name}" for name in used]
    linked = {name for name in symbols(keywords.image) if re.match("taper_(kernel|cortex_m|backend)_", name)}
    assert linked == {"taper_backend_cortex_m", *(f"taper_cortex_m_{name}" for name in used)}


@pytest.mark.parametrize(
    ("kernel", "product"), [("convolution", "vmlava.s8"), ("linear", "vmlava.s8"), ("depthwise", "vmul.i32")]
)
def test_the_layers_use_helium(keywords, kernel, product):
    functions = tool("objdump", "--disassemble", "--architecture=armv8.1-m.main", "--demangle", keywords.image).split(
        "\n\n"
    )
    code = "".join(function for function in functions if f"::run_{kernel}" in function.partition("\n")[0])
    for instruction in (product, "vldrb", "vqrdmulh.s32", "vstrb"):
        assert re.search(rf"\t{instruction}\S*\t.*\bq[0-7]", code), instruction


def test_the_core_is_under_32_kb(tmp_path):
    """All of Taper that the C API needs with no kernel and no back end, with its messages."""
    api = re.findall(r"(taper_firmware_\w+)\(", (ROOT / "src/taper/firmware/firmware.h").read_text())
    api.remove("taper_firmware_set_ethos_u_memory")
    image = link_only(api, tmp_path / "core.elf", "-nostdlib", "-Wl,--unresolved-symbols=ignore-all")
    assert any("Interpreter::run" in name for name in symbols(image))
    code, data, zeroed = map(int, tool("size", image).splitlines()[1].split()[:3])
    assert code + data < 32_000
    assert data + zeroed <= STATIC_BYTES
    print(f"core: {code + data}")
    from_libraries = tool("nm", "--undefined-only", "--just-symbols", image).split()
    assert all(re.match("mem|strlen|__aeabi_", name) for name in from_libraries)


def test_no_kernel_or_back_end_needs_a_heap_exceptions_or_a_system(tmp_path):
    roots = re.findall(r" [RTD] (taper_\w+)$", tool("nm", "--defined-only", LIBRARY), re.MULTILINE)
    assert {"taper_kernel_aten_add_out", "taper_backend_ethos_u", "taper_backend_neutron"} <= set(roots)
    image = link_only(roots, tmp_path / "all.elf", "-Wl,--unresolved-symbols=ignore-all")
    assert sorted(filter(HOSTED.search, symbols(image))) == []
    undefined = tool("nm", "--undefined-only", "--just-symbols", image).split()
    assert undefined
    assert all(name.startswith(("ethosu_", "neutron")) for name in undefined)


class Mixed(nn.Module):
    """State, a branch, a view and a kernel with working memory."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(6, 8), nn.Linear(8, 4)
        self.register_buffer("total", torch.ones(2, 8))

    def forward(self, x, index):
        self.total += self.first(x).relu()
        y = torch.cond(index.sum() > 0, lambda t: t * 2, lambda t: t - 1, [self.total])
        return self.second(y).view(-1), y.index_select(1, index)


@pytest.mark.parametrize(("target", "flags"), [("cpu", ()), ("cpu", INT8), ("portable", ())])
def test_plain_kernels_run_in_exactly_their_arena(tmp_path, target, flags):
    model = export(tmp_path, Mixed(), [torch.randn(2, 6), torch.tensor([3, 0, 5])])
    firmware = Firmware.of(model, *flags, target=target)
    host = firmware.program.run()
    assert_matches(host, model.eager(), 0.05 if flags else None)
    assert firmware.run()[0] == raw(host)
    assert hosted_symbols(firmware.image) == []
    linked = [name for name in symbols(firmware.image) if re.match("taper_(kernel|cortex_m)_", name)]
    assert len(linked) == len(firmware.program.report["firmware"]["kernels"])
    firmware.assert_one_byte_less_fails()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU())
    return export(tmp_path_factory.mktemp("small"), module, [torch.randn(1, 2, 6, 6)])


def test_the_ethos_u_run_half_reaches_a_stand_in_driver(small):
    firmware = Firmware.of(small, *INT8, target="ethos-u55-128")
    driver = SOURCES / "stand_in_drivers.c"
    firmware.run(driver, "-DSCRATCH_SHORT_BY=0")
    assert (firmware.folder / "invoked").exists()
    firmware.assert_one_byte_less_fails(driver, "-DSCRATCH_SHORT_BY=0")
    assert "bytes of scratch memory" in firmware.start(driver, "-DSCRATCH_SHORT_BY=1", status=1)


def test_the_neutron_run_half_reaches_a_stand_in_driver(small, stand_in, monkeypatch):  # noqa: F811
    monkeypatch.setenv("STAND_IN", "version 1")
    firmware = Firmware.of(small, *INT8, "--neutron-compiler", stand_in, target="neutron")
    assert "1 context of NXP's driver" in firmware.program.summary
    driver = (SOURCES / "stand_in_drivers.c", "-DTAPER_NEUTRON_CONTEXT_BYTES=100")
    firmware.run(*driver, more_arena=128)
    assert (firmware.folder / "invoked").exists()
    firmware.assert_one_byte_less_fails(*driver, more_arena=128)


class Accumulator(nn.Module):
    def __init__(self, adds):
        super().__init__()
        self.adds = adds
        self.register_buffer("total", torch.ones(1))

    def forward(self, x):
        return self.total.add_(x.sum()).clone() if self.adds else x * self.total


def test_the_c_api_on_the_host(tmp_path):
    add = export(tmp_path, Accumulator(True), [torch.ones(2)], name="add")
    sizes = [{0: Dim("n", min=2, max=4)}]
    scale = export(tmp_path, Accumulator(False), [torch.ones(3)], dynamic_shapes=sizes, name="scale")
    taper("compile", f"add={add.path}", f"scale={scale.path}", "-o", tmp_path / "model.pte", "--emit-c", tmp_path)
    parts = ("firmware", "runtime", "formats/pte", "kernels", "base")
    libraries = [library for part in parts for library in (ROOT / "build/src/taper" / part).glob("*.a")]
    sources = [SOURCES / "caller.c", *tmp_path.glob("*.c")]
    flags = ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", tmp_path, "-I", ROOT / "src"]
    subprocess.run(["gcc", *flags, *sources, *libraries, "-lm", "-Wl,--gc-sections", "-o", tmp_path / "a"], check=True)
    lines = subprocess.run([tmp_path / "a"], capture_output=True, text=True, check=True).stdout.splitlines()
    expected = [
        r"4 the arena of \d+ bytes is too small.*",
        "2 the arena must start on a multiple of 64 bytes",
        "0 ",
        *(re.escape(f"0 {numbers}") for numbers in ("[4]", "[7]", "[7][14][21]", "[1][2][3][4]")),
        r"2 input 'x': .* must be in the range \[2, 4\], found 5",
        r"2 input 0: 8 bytes are not a float32 tensor of the shape \[3\]",
        "2 expected 1 inputs, found 0",
        "2 there is no method 'other'",
    ]
    assert [line for line, pattern in zip(lines, expected, strict=True) if not re.fullmatch(pattern, line)] == []


@pytest.mark.quick
def test_the_array_is_the_program_and_no_other_file_appears(tmp_path):
    archive = shutil.copy(DIGITS, tmp_path)
    done = taper("compile", archive, "--emit-c", tmp_path / "a/b", *INT8)
    assert "for cortex-m" in done.stdout
    written = sorted(path.name for path in tmp_path.rglob("*.*"))
    assert written == ["digits.pt2", "digits_pte.c", "digits_pte.h", "digits_registry.c"]
    taper("compile", archive, "-o", tmp_path / "digits.pte", "--target=cortex-m", "--strip-debug", *INT8)
    numbers = re.findall(r"0x(\w\w),", (tmp_path / "a/b/digits_pte.c").read_text())
    assert bytes.fromhex("".join(numbers)) == (tmp_path / "digits.pte").read_bytes()


@pytest.mark.quick
@pytest.mark.parametrize("name", ['9 "x"*\\\n#error é??', "taper_firmware", "int"])
def test_names_stay_text(tmp_path, name):
    method = "*\n#error the name got out ??\\"
    folder = tmp_path / "$(c) files"
    taper("compile", f"{method}={shutil.copy(DIGITS, tmp_path / f'{name}.pt2')}", "--emit-c", folder)
    (header,) = folder.glob("*.h")
    assert re.fullmatch(r"[A-Za-z]\w*_pte\.h", header.name, re.ASCII)
    assert "%2A%0A%23error the name got out" in header.read_text()
    flags = ("-std=c11", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "-I", ROOT / "src")
    subprocess.run(["gcc", *flags, *folder.glob("*.c")], check=True)


def test_what_firmware_cannot_run_is_refused_and_nothing_is_written(tmp_path):
    model = export(tmp_path, lambda x: x * 2, [torch.randn(3)], dynamic_shapes=[{0: Dim("n")}])
    emit = ("--emit-c", tmp_path / "c")
    assert "--max-dynamic-size" in model.refusal(*emit)
    assert "--emit-c is for cortex-m" in model.refusal(*emit, target="xnnpack", status=2)
    assert "only on a host" in model.refusal(*emit, "--neutron-compiler=none", target="neutron", status=2)
    assert "--pre-gen-pte" in model.refusal(*emit, "--pre-gen-pte", tmp_path, status=2)
    assert not (tmp_path / "c").exists()
    model.compile(*emit, "--max-dynamic-size", 8)
    assert "32 /* inputs_0: up to float32[8] */" in (tmp_path / "c/model_pte.h").read_text()
