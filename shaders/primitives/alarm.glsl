// How a workgroup reports that it gave up waiting for another, after which its results are wrong.
//
// Such a shader starts its push constants with `Alarm gpu_alarm`. That member is not one of the
// launch's arguments: the runtime fills in the address of a word in host memory, reads the word
// whenever work finishes, and from then on treats the device as lost (csrc/runtime/fault.c).
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Alarm { uint isRaised; };
