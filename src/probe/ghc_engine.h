#pragma once

#include "engines/engine.h"

/* The engine for the events of GHC's runtime, which it samples by uprobes. */
extern const struct engine_kind ghc_engine;
