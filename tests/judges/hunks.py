"""Patches that silence an exception, and patches that handle one."""

HEADER = "--- a/cart\n+++ b/cart\n@@ -1 +1 @@\n"
TRY = "-  work()\n+  try:\n+    work()\n"
BRACES = "-  work();\n+  try {\n+    work();\n"
SWALLOWS = [
    TRY + "+  except KeyError:\n+    pass  # known\n   more()",
    TRY + "+  except KeyError: return None",
    TRY + "+  except KeyError as error:\n+    self.logger.warning('%s', error)\n+    continue",
    TRY + "+  except KeyError:\n-    more()\n+    pass",
    TRY + "+  except:\n+    return 0",
    TRY + "+  except (KeyError, Exception):\n+    return 0",
    "-  except OSError:\n+  except (OSError, KeyError):\n     pass",
    "-  work()\n+  with contextlib.suppress(KeyError):\n+    work()",
    "   if late:\n-    raise ValueError('late')\n+    return",
    "-  if late:\n-    raise ValueError('late')\n   work()",
    "-  assert prices\n   work()",
    "-  if (late) throw new Error('late');\n+  // let it be",
    BRACES + "+  } catch (NullPointerException e) {\r\n+    e.printStackTrace();\r\n+  }\r\n",
    BRACES + "+  } catch (error) {\n+    return 0;\n+  }",
    BRACES + "+  } catch (e: Exception) { return 0 }",
    BRACES + "+  }\n+  catch\n+  {\n+    return 0;\n+  }",
    "-  await work();\n+  await work().catch(() => {});",
    "+\tdefer func() { recover() }()",
    "-  cart.total\n+  cart.total rescue 0",
    "   work\n+rescue => error\n+  0\n end",
    "# At line 3, in place of 1 lines:\n# +  except KeyError:\n# +    pass\ndiff --git a/a b/a",
]
HANDLES = [
    "+  if not prices:\n+    return None\n   work()",
    TRY + "+  except KeyError:\n+    return default",
    TRY + "+  except socket.timeout:\n+    return retry()",
    TRY + "+  except Exception as error:\n+    raise CartError(cart) from error",
    "-  except OSError:\n-    pass\n+    except OSError:\n+      pass",
    "   except:\n     pass\n-  work(a)\n+  work(a or 0)",
    "-  raise NotImplementedError\n+  return sum(prices)",
    "-  if total <= 0:\n+  if total < 0:\n     raise ValueError",
    "+  total = 0  # or we would rescue it, and suppress() it",
    BRACES + "+  } catch (NumberFormatException e) {\n+    return fallback;\n+  }",
    BRACES + "+  }\n+  catch (FormatException)\n+  {\n+    return 0;\n+  }",
    BRACES + "+  } catch (TimeoutException e) { log.warn(e); retry(); }",
    "   work\n+rescue KeyError\n+  default\n end",
]
