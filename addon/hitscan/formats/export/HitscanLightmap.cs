// Applies a lightmap that Hitscan exported. Keep one copy in the project, outside any Editor folder.
// Select the lightmap's JSON file, and choose Assets > Hitscan > Create Lit Level.

using System.Collections.Generic;
using UnityEngine;
#if UNITY_EDITOR
using System.IO;
using System.Text.RegularExpressions;
using UnityEditor;
#endif

namespace Hitscan
{
    // Unity saves a renderer's place in a lightmap only for its own bakes, so this sets it on loading.
    [ExecuteAlways]
    public class HitscanLightmap : MonoBehaviour
    {
        [System.Serializable]
        public class Rectangle
        {
            public Renderer renderer;
            public Texture2D atlas;
            public Vector4 scaleOffset;
        }

        public List<Rectangle> rectangles = new List<Rectangle>();

        void OnEnable()
        {
            Apply();
        }

        public void Apply()
        {
            var lightmaps = new List<LightmapData>(LightmapSettings.lightmaps);
            foreach (Rectangle each in rectangles)
            {
                if (each.renderer == null || each.atlas == null)
                    continue;
                int index = lightmaps.FindIndex(known => known.lightmapColor == each.atlas);
                if (index < 0)
                {
                    index = lightmaps.Count;
                    lightmaps.Add(new LightmapData { lightmapColor = each.atlas });
                }
                each.renderer.lightmapIndex = index;
                each.renderer.lightmapScaleOffset = each.scaleOffset;
            }
            LightmapSettings.lightmapsMode = LightmapsMode.NonDirectional;
            LightmapSettings.lightmaps = lightmaps.ToArray();
        }
    }

#if UNITY_EDITOR
    public class HitscanLightmapImport : AssetPostprocessor
    {
        [System.Serializable]
        public class Placement
        {
            public string name, file;
            public float[] matrix;
        }

        [System.Serializable]
        public class Entry
        {
            public string placement, node, image;
            public float[] scale_offset;
        }

        [System.Serializable]
        public class Document
        {
            public Placement[] placements;
            public Entry[] objects;
        }

        // An atlas is imported as a lightmap at its full size. Later imports keep the user's settings.
        void OnPreprocessTexture()
        {
            if (!assetImporter.importSettingsMissing || !Regex.IsMatch(assetPath, @"_lightmap_\d+\.exr$"))
                return;
            var importer = (TextureImporter)assetImporter;
            importer.textureType = TextureImporterType.Lightmap;
            importer.npotScale = TextureImporterNPOTScale.None;
            importer.wrapMode = TextureWrapMode.Clamp;
            importer.mipmapEnabled = false;
            importer.maxTextureSize = 8192;
        }

        [MenuItem("Assets/Hitscan/Create Lit Level", true)]
        static bool CanCreateLevel()
        {
            return AssetDatabase.GetAssetPath(Selection.activeObject).EndsWith("_lightmap.json");
        }

        [MenuItem("Assets/Hitscan/Create Lit Level")]
        static void CreateLevel()
        {
            var description = (TextAsset)Selection.activeObject;
            string folder = Path.GetDirectoryName(AssetDatabase.GetAssetPath(description)).Replace('\\', '/') + "/";
            var document = JsonUtility.FromJson<Document>(description.text);
            var level = new GameObject(description.name).AddComponent<HitscanLightmap>();
            var renderers = new Dictionary<string, Renderer>();
            foreach (Placement each in document.placements)
            {
                var model = AssetDatabase.LoadAssetAtPath<GameObject>(folder + each.file);
                if (model == null)
                {
                    Debug.LogWarning(each.file + " is missing, so " + each.name + " is left out.");
                    continue;
                }
                var copy = (GameObject)PrefabUtility.InstantiatePrefab(model, level.transform);
                copy.name = each.name;
                Place(copy.transform, each.matrix);
                foreach (Renderer renderer in copy.GetComponentsInChildren<Renderer>(true))
                    renderers[each.name + "/" + renderer.name] = renderer;
            }
            foreach (Entry each in document.objects)
            {
                var rectangle = new HitscanLightmap.Rectangle();
                float[] numbers = each.scale_offset;
                renderers.TryGetValue(each.placement + "/" + each.node, out rectangle.renderer);
                rectangle.atlas = AssetDatabase.LoadAssetAtPath<Texture2D>(folder + each.image);
                rectangle.scaleOffset = new Vector4(numbers[0], numbers[1], numbers[2], numbers[3]);
                level.rectangles.Add(rectangle);
            }
            level.Apply();
            Undo.RegisterCreatedObjectUndo(level.gameObject, "Create Lit Level");
        }

        // `matrix` lists its columns. A mirrored placement gets a negative scale along X.
        static void Place(Transform node, float[] matrix)
        {
            System.Func<int, Vector3> column = at => new Vector3(matrix[4 * at], matrix[4 * at + 1], matrix[4 * at + 2]);
            Vector3 x = column(0), y = column(1), z = column(2);
            float sign = Mathf.Sign(Vector3.Dot(Vector3.Cross(x, y), z));
            node.localPosition = column(3);
            node.localRotation = Quaternion.LookRotation(z, y);
            node.localScale = new Vector3(sign * x.magnitude, y.magnitude, z.magnitude);
        }
    }
#endif
}
