// A Value of element.glsl as the first words of a Total, and back.
Total totalOf(Value value) {
#if VALUE_BYTES == 16
  return Total(unpackDouble2x32(value.x), unpackDouble2x32(value.y));
#elif VALUE_IS_COMPLEX
  return Total(floatBitsToUint(value), 0u, 0u);
#elif VALUE_BYTES == 8 && VALUE_IS_FLOAT
  return Total(unpackDouble2x32(value), 0u, 0u);
#elif VALUE_BYTES == 8
  return Total(unpackUint2x32(uint64_t(value)), 0u, 0u);
#elif VALUE_IS_FLOAT
  return Total(floatBitsToUint(value), 0u, 0u, 0u);
#else
  return Total(value, 0u, 0u, 0u);
#endif
}

Value valueOf(Total total) {
#if VALUE_IS_COMPLEX
  return unpackValue(total, 0u);
#elif VALUE_BYTES == 8 && VALUE_IS_FLOAT
  return packDouble2x32(total.xy);
#elif VALUE_BYTES == 8
  return Value(packUint2x32(total.xy));
#elif VALUE_IS_FLOAT
  return uintBitsToFloat(total.x);
#else
  return Value(total.x);
#endif
}
