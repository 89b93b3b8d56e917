# What every target of this project is built with.
function(wick_target_defaults target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    COMPILE_WARNING_AS_ERROR ${WICK_WERROR}
    INSTALL_RPATH "${WICK_LIBRARY_DIRS}")
  # A contracted multiply and add rounds once, and would differ from eager.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
  target_link_directories(${target} PRIVATE ${WICK_RUNTIME_DIR})
  if(WICK_SANITIZE)
    wick_sanitize(${target})
  endif()
endfunction()

function(wick_sanitize target)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(${target} PRIVATE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(${target} PUBLIC ${sanitizers})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # With these checks GCC rejects abseil's constexpr comparisons of function pointers. ASan catches a null access.
    target_compile_options(${target} PRIVATE -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  endif()
  # Under ASan abseil's hash tables change their layout, and would no longer match the prebuilt library.
  target_compile_definitions(${target} PRIVATE NDEBUG_SANITIZER)
endfunction()

# For code that goes into libwick.
function(wick_hide_symbols target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()
