/* What each file adds to the module. */
#ifndef ONNXSPLIT_MODULE_H
#define ONNXSPLIT_MODULE_H

#include "python/api.h"

extern PyMethodDef array_functions[], node_functions[], shape_functions[], settings_functions[];
extern PyTypeObject PreparedNodeType, ProgramType;

/* Reads the environment. */
bool settings_init(void);

#endif
