// Uses each of the libraries of gpu.formats. A way of linking them counts only if this runs.
#include <json.h>
#include <zlib.h>

int main(void) {
  z_stream stream = {0};
  json_object *list = json_tokener_parse("[1]");
  return !list || !json_object_put(list) || inflateInit(&stream) != Z_OK ||
         inflateEnd(&stream) != Z_OK;
}
