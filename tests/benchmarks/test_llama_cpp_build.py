from tests.benchmarks.llama_cpp_build import unused_instructions

PROCESSOR = {"avx": True, "avx2": True, "fma3": True, "f16c": True, "avx512_f": False}


def test_only_a_build_for_the_processor_is_a_peer():
    generic = "CPU : SSE3 = 1 | AVX2 = 0 | LLAMAFILE = 1 |"
    native = "CPU : SSE3 = 1 | AVX = 1 | AVX2 = 1 | F16C = 1 | FMA = 1 |"
    assert unused_instructions(generic, PROCESSOR) == ["AVX", "AVX2", "FMA", "F16C"]
    assert unused_instructions(native, PROCESSOR) == []
    assert unused_instructions(native, PROCESSOR | {"avx512_f": True}) == ["AVX512"]
