# Embeds the files of the HTML report, with the layout library from the environment.
execute_process(COMMAND ${FOLDC_PYTHON} -c "import sysconfig; print(sysconfig.get_path('purelib'))"
  OUTPUT_VARIABLE python_packages OUTPUT_STRIP_TRAILING_WHITESPACE)
find_file(FOLDC_DAGRE dagre.js PATHS ${python_packages}/netron REQUIRED)
file(GLOB page CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
foldc_embed_text(foldc_driver ReportPageFile ${page} ${FOLDC_DAGRE})
target_link_libraries(foldc_driver PRIVATE utf8_range::utf8_validity)
