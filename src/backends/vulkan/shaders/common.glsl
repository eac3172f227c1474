// What every shader starts with. Its inputs take the first bindings, and its outputs the rest.
#extension GL_EXT_control_flow_attributes : require

#define CONSTANT(id, name) layout(constant_id = id) const int name = 1
#define INPUT(slot, type, name) \
    layout(binding = slot) readonly buffer name##_block { type name[]; }
#define OUTPUT(slot, type, name) \
    layout(binding = slot) buffer name##_block { type name[]; }
#define FOR(i, count) [[unroll]] for (int i = 0; i < (count); i++)

layout(local_size_x_id = 0) in;
#define THREADS int(gl_WorkGroupSize.x)
#define THREAD int(gl_LocalInvocationID.x)

#define INFINITY uintBitsToFloat(0x7f800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)

// A device may allow only 65,535 groups along an axis, so they wrap. Some may be past the last.
int group_index() {
    return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
}

int thread_index() {
    return group_index() * THREADS + THREAD;
}

// Removes an index's lowest digit. Signed division is slower, and undefined below zero.
int take(inout int index, int base) {
    uint rest = uint(index) / uint(base);
    int digit = index - int(rest) * base;
    index = int(rest);
    return digit;
}

int quads(int count) {
    return (count + 3) >> 2;
}

bool within(int index, int count) {
    return uint(index) < uint(count);
}
