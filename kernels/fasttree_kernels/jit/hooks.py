"""The private parts of Numba that jit/ overrides or calls.

Were one renamed, its override would never run, and kernels would change without a word.
"""

import pkgutil

import numba

HOOKS = {
    "codegen:JITCodeLibrary": "add_ir_module add_linking_library _get_module_for_linking",
    "codegen:JITCPUCodegen": "magic_tuple _customize_tm_options",
    "compiler_lock:global_compiler_lock": "_lock",
    "cpu:CPUContext": "create_cpython_wrapper",
    "lowering:Lower": "init loadvar storevar setup_function lower_function_body lower_expr "
    "lower_call lower_getitem lower_setitem lower_binop fold_call_args _cast_var",
    "registry:CPUDispatcher": "add_overload compile _numba_type_",
    "typed_passes": "type_inference_stage",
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
