"""The seeds that are written out: size expressions, configurations, and a row of Qualcomm's profile."""

SIZES = [
    "Add(Mul(Integer(2), Symbol('s0', positive=True, integer=True)), Integer(-1))",
    "FloorDiv(Add(Symbol('s1'), Integer(7)), Integer(4))",
    "Max(Integer(1), Min(Symbol('s0'), Mod(Symbol('u0'), Integer(3))))",
    "TruncToInt(Mul(Float('1.7', precision=53), ToFloat(Symbol('s0'))))",
    "CeilToInt(IntTrueDiv(Symbol('s0'), Integer(3)))",
    "Piecewise(ExprCondPair(Integer(1), Equality(s0, 4)), ExprCondPair(s2, true))",
    "Where(s0 > 3, ModularIndexing(s0, 2, 5), abs(s0 - 9))",
    "((s0 + 1) // 2 - 3) // 2 * s1 % (s0 + 1) ** 2",
    "s0 % 4 == 0 and not (s1 >= 2 or -s2 != L['x'].size()[0])",
    "min(s0 * s1 // s0, math.floor(s0 / 2), int(s0 * 0.5))",
]

CONFIGURATIONS = [
    '{"target": "xnnpack", "threads": 2, "no_verify": true, "skip_delegate_node_ids": ["a", "b"]}',
    '// A comment\n{"$schema": "s", /* one */ "quantize": "int8", "skip_passes": "a,b", # a third\n "repeat": 3.0,}',
    '{"profile_level": 2, "print_after": ["all"], "device": "adb:\\u00e9\\n", "artifacts": {"a": [1, null]}}',
    '{"soc_model": "SM8650", "backend": "HTP", "device": "1a", "enable_x86_64": true, "host": null, "skip_push": true,'
    ' "skip_delegate_node_ops": "aten.convolution.default,aten.relu", "ip": "", "port": -1}',
]

QUALCOMM_PROFILE = "0,NODE,120,CYCLES,BACKEND,SUB-EVENT,n12_0_conv2d:OpId_26 (cycles)\n0,NODE,7,CYCLES,,,Transpose_4\n"
