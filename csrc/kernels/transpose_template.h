/* What the shuffle and block kernels share. The including file defines KERNEL (function
 * attributes), the type Vector, the constants LANE_BYTES and LANES, and:
 *
 *   load_table(bytes)              the same lane-sized table in every lane
 *   look_up(vector, table)         permutes the bytes within each lane
 *   zip(a, b, slot_bytes, high)    interleaves the slots of the low or high half of each lane */
#ifndef ONNXSPLIT_TRANSPOSE_TEMPLATE_H
#define ONNXSPLIT_TRANSPOSE_TEMPLATE_H

/* Zipping vector i with vector i + slots / 2, log2(slots) times over, is a transposition. */
KERNEL static ALWAYS_INLINE void transpose(Vector *vectors, int slots) {
    int stages = (slots > 1) + (slots > 2) + (slots > 4) + (slots > 8);
    UNROLL(4)
    for (int stage = 0; stage < stages; stage++) {
        Vector zipped[MAX_SLOTS];
        UNROLL(16)
        for (int i = 0; i < slots; i++)
            zipped[i] = zip(vectors[i / 2], vectors[i / 2 + slots / 2], LANE_BYTES / slots, i % 2);
        UNROLL(16)
        for (int i = 0; i < slots; i++)
            vectors[i] = zipped[i];
    }
}

#endif
