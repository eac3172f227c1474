foreach(name failures programs variants)
    ommat_test(${name})
    target_include_directories(test_vulkan_${name} SYSTEM PRIVATE
                               $<TARGET_PROPERTY:ommat_vulkan,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
if(OMMAT_MODELS)
    ommat_test(resnet)
endif()
