"""The private parts of Numba that jit/ overrides or calls.

Were one renamed, its override would never run, and kernels would change without a word.
"""

import pkgutil

import numba

HOOKS = {
    "caching:NullCache": "load_overload save_overload",
    "codegen:JITCodeLibrary": "add_ir_module finalize _optimize_final_module",
    "codegen:JITCPUCodegen": "magic_tuple",
    "compiler:CompileResult": "_rebuild _reduce",
    "compiler:CompilerBase": "define_pipelines",
    "compiler_lock:global_compiler_lock": "_lock",
    "lowering:Lower": "init loadvar storevar setup_function lower_function_body lower_expr "
    "lower_getitem lower_setitem lower_binop _cast_var",
    "registry:CPUDispatcher": "add_overload compile get_call_template _numba_type_",
    "typed_passes:NativeLowering": "lowering_class",
    "typed_passes:NopythonTypeInference": "run_pass",
    "typing:Context": "resolve_function_type",
}


def check_hooks() -> None:
    for owner, names in HOOKS.items():
        for name in names.split():
            try:
                pkgutil.resolve_name(f"numba.core.{owner}.{name}")
            except (AttributeError, ImportError) as error:
                raise ImportError(
                    f"fasttree needs numba.core.{owner}.{name}, which Numba {numba.__version__} "
                    "lacks. `pip install --upgrade fasttree` installs versions that work together."
                ) from error


check_hooks()
